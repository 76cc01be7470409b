#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <set>

#include "config/camera_choice.h"
#include "config/formats/nerfstudio_scene.h"
#include "pipeline/batch/data_set.h"
#include "pipeline/batch/output_names.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

// A folder may have transforms.json, or transforms_train.json and its fellows.
std::vector<fs::path> find_transforms_files(const fs::path& input) {
  if (!fs::is_directory(input)) return input.extension() == ".json" ? std::vector{input} : std::vector<fs::path>();
  std::vector<fs::path> files;
  for (const char* stem : {"transforms", "transforms_train", "transforms_val", "transforms_test"}) {
    if (const fs::path file = input / with_type(stem, "json"); fs::exists(file)) files.push_back(file);
  }
  return files;
}

// The file that a path stands for. Windows writes backslashes, and NeRF's own data sets leave out the extension.
fs::path scene_file(const fs::path& folder, const std::string& written) {
  std::string slashed = written;
  std::ranges::replace(slashed, '\\', '/');
  for (const std::string& path : {written, slashed, slashed + ".png", slashed + ".jpg"}) {
    std::error_code unreachable;
    if (fs::is_regular_file(folder / path, unreachable)) return path;
  }
  return slashed;
}

// A mask or a depth map is warped for each camera that shares it, and JPEG would change its values.
fs::path name_for_values(fs::path name, std::size_t camera, bool is_shared) {
  if (is_shared) name.replace_filename(fmt::format("{}-{}{}", name.stem().string(), camera, name.extension().string()));
  return with_type(name, media_kind_of_name(name) == MediaKind::jpeg ? "png" : "");
}

struct SceneFile {
  fs::path path;
  std::shared_ptr<NerfstudioScene> scene;
  DataSet set;
};

// The files of one folder share an output folder, so their pictures are named together.
void add_scene_pictures(std::vector<SceneFile>& files, NerfstudioScene::Role role, const char* shelter,
                        const BatchGroup& group) {
  struct Member {
    SceneFile* file;
    std::size_t picture;
    std::size_t camera;  // Among those of all the files.
  };
  const fs::path folder = files.front().path.parent_path();
  std::map<std::string, std::size_t> all_cameras;
  std::vector<Member> members;
  std::vector<fs::path> paths;
  for (SceneFile& file : files) {
    std::vector<std::size_t> numbers;
    for (const CameraRecord& camera : file.set.calibration.cameras) {
      numbers.push_back(all_cameras.emplace(camera_numbers(camera), all_cameras.size()).first->second);
    }
    for (std::size_t i = 0; i < file.scene->pictures().size(); ++i) {
      const NerfstudioScene::Picture& picture = file.scene->pictures()[i];
      if (picture.role != role) continue;
      members.push_back({&file, i, numbers[picture.camera]});
      paths.push_back(scene_file(folder, picture.path));
    }
  }

  const bool holds_values = role != NerfstudioScene::Role::image;
  const Content content = !holds_values                         ? Content::picture
                          : role == NerfstudioScene::Role::mask ? Content::labels
                                                                : Content::depth;
  const std::vector<fs::path> names = confined_names(paths, folder, shelter);
  std::map<fs::path, std::set<std::size_t>> cameras;
  for (std::size_t i = 0; i < names.size(); ++i) cameras[names[i]].insert(members[i].camera);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto [file, picture, camera] = members[i];
    const fs::path name = holds_values ? name_for_values(names[i], camera, cameras[names[i]].size() > 1)
                                       : with_type(names[i], group.still_type);
    if (holds_values && media_kind_of_name(name) == MediaKind::other) {
      throw UsageError(fmt::format(
          "{}: is no picture, so it cannot be warped; save it as .png, .exr or .pfm, or take its key out of {}",
          (folder / paths[i]).string(), file->path.string()));
    }
    if (name != paths[i].lexically_normal()) file->scene->rename(picture, name);
    file->set.pictures.push_back({folder / paths[i], name, file->scene->pictures()[picture].camera, content});
  }
}

void add_scene_documents(SceneFile& file) {
  const fs::path folder = file.path.parent_path();
  if (const fs::path cloud = file.scene->point_cloud(); !cloud.empty()) {
    const fs::path name = confined_names({&cloud, 1}, folder).front();
    file.scene->rename_point_cloud(name);
    file.set.documents.push_back({folder / cloud, name});
  }
  file.set.documents.push_back({file.path, file.path.filename(),
                                [scene = file.scene](const PinholeViews& views) { return scene->file(views); }});
}

}  // namespace

std::vector<DataSet> find_nerfstudio_sets(const fs::path& input, const BatchGroup& group) {
  using Role = NerfstudioScene::Role;
  std::vector<SceneFile> files;
  for (const fs::path& path : find_transforms_files(input)) {
    const auto scene = std::make_shared<NerfstudioScene>(read_set_file(path));
    files.push_back({path, scene, {scene->calibration()}});
  }
  if (files.empty()) return {};
  for (const auto& [role, shelter] : {std::pair{Role::image, "images"},
                                      {Role::mask, "masks"},
                                      {Role::depth, "depths"},
                                      {Role::instant_ngp_depth, "depths"}}) {
    add_scene_pictures(files, role, shelter, group);
  }
  std::vector<DataSet> sets;
  for (SceneFile& file : files) {
    add_scene_documents(file);
    sets.push_back(std::move(file.set));
  }
  return sets;
}

}  // namespace undistort
