#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <set>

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

DataSet read_nerfstudio_set(const fs::path& file, const BatchGroup& group) {
  using Role = NerfstudioScene::Role;
  const fs::path folder = file.parent_path();
  const auto scene = std::make_shared<NerfstudioScene>(read_set_file(file));
  DataSet set{scene->calibration()};

  for (const auto& [role, shelter] : {std::pair{Role::image, "images"},
                                      {Role::mask, "masks"},
                                      {Role::depth, "depths"},
                                      {Role::instant_ngp_depth, "depths"}}) {
    std::vector<std::size_t> members;
    std::vector<fs::path> paths;
    for (std::size_t i = 0; i < scene->pictures().size(); ++i) {
      if (scene->pictures()[i].role != role) continue;
      members.push_back(i);
      paths.push_back(scene_file(folder, scene->pictures()[i].path));
    }
    const std::vector<fs::path> names = confined_names(paths, folder, shelter);
    std::map<fs::path, std::set<std::size_t>> cameras;
    for (std::size_t i = 0; i < names.size(); ++i) cameras[names[i]].insert(scene->pictures()[members[i]].camera);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const std::size_t camera = scene->pictures()[members[i]].camera;
      const fs::path name = role == Role::image ? with_type(names[i], group.still_type)
                                                : name_for_values(names[i], camera, cameras[names[i]].size() > 1);
      if (role != Role::image && media_kind_of_name(name) == MediaKind::other) {
        throw UsageError(fmt::format(
            "{}: is no picture, so it cannot be warped; save it as .png, .exr or .pfm, or take its key out of {}",
            (folder / paths[i]).string(), file.string()));
      }
      if (name != paths[i].lexically_normal()) scene->rename(members[i], name);
      set.pictures.push_back({folder / paths[i], name, camera, role != Role::image});
    }
  }

  if (const fs::path cloud = scene->point_cloud(); !cloud.empty()) {
    const fs::path name = confined_names({&cloud, 1}, folder).front();
    scene->rename_point_cloud(name);
    set.documents.push_back({folder / cloud, name});
  }
  set.documents.push_back({file, file.filename(), [scene](const PinholeViews& views) { return scene->file(views); }});
  return set;
}

}  // namespace

std::vector<DataSet> find_nerfstudio_sets(const fs::path& input, const BatchGroup& group) {
  std::vector<DataSet> sets;
  for (const fs::path& file : find_transforms_files(input)) sets.push_back(read_nerfstudio_set(file, group));
  return sets;
}

}  // namespace undistort
