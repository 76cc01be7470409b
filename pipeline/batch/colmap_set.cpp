#include <algorithm>
#include <set>

#include "config/formats/colmap_model.h"
#include "config/naming_errors.h"
#include "pipeline/batch/data_set.h"
#include "pipeline/batch/output_folder.h"
#include "pipeline/batch/output_names.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

struct ColmapPlace {
  fs::path folder;
  std::string extension;

  fs::path file(const std::string& stem) const { return folder / (stem + extension); }
};

// As COLMAP does, it prefers the binary form.
std::optional<ColmapPlace> colmap_model_in(const fs::path& folder) {
  for (const char* extension : {".bin", ".txt"}) {
    const ColmapPlace place{folder, extension};
    if (fs::exists(place.file("cameras")) && fs::exists(place.file("images"))) return place;
  }
  return std::nullopt;
}

std::optional<ColmapPlace> find_colmap_model(const fs::path& input) {
  if (!fs::is_directory(input)) {
    const ColmapPlace place{input.parent_path(), input.extension()};
    const bool is_part =
        input == place.file("cameras") || input == place.file("images") || input == place.file("points3D");
    return is_part && (place.extension == ".txt" || place.extension == ".bin") ? std::optional(place) : std::nullopt;
  }
  for (const fs::path& folder : {input, input / "sparse"}) {
    if (auto place = colmap_model_in(folder)) return place;
    auto first = colmap_model_in(folder / "0");
    if (first && colmap_model_in(folder / "1")) {
      throw UsageError(input.string() + ": has several COLMAP models; name one, such as " + first->folder.string());
    }
    if (first) return first;
  }
  return std::nullopt;
}

// The project's folder, which holds the images' folder.
std::optional<fs::path> find_colmap_project(const fs::path& model) {
  for (const char* up : {".", "..", "../..", "../../.."}) {
    const fs::path folder = (model / up).lexically_normal();
    if (fs::is_directory(folder / "images")) return folder;
  }
  return std::nullopt;
}

// Within the output: where it lies in its project, or else under "sparse", with its number if it has one.
fs::path folder_for_model(const fs::path& model, const std::optional<fs::path>& project) {
  if (project) {
    if (fs::path within = model.lexically_relative(real_path(*project)); stays_inside(within)) return within;
  }
  return model.parent_path().filename() == "sparse" ? "sparse" / model.filename() : "sparse";
}

// COLMAP adds ".png" to an image's name; other tools put it in place of the extension.
std::optional<DataSet::Picture> find_colmap_mask(const fs::path& folder, const fs::path& given, const fs::path& name,
                                                 std::size_t camera) {
  const fs::path own = stays_inside(given) ? given : name;
  std::error_code unreachable;
  if (const fs::path mask = folder / (own.string() + ".png"); fs::exists(mask, unreachable)) {
    return {{mask, "masks" / fs::path(name.string() + ".png"), camera, Content::labels}};
  }
  if (const fs::path mask = folder / with_type(own, "png"); fs::exists(mask, unreachable)) {
    return {{mask, "masks" / with_type(name, "png"), camera, Content::labels}};
  }
  return std::nullopt;
}

std::shared_ptr<ColmapReconstruction> read_colmap_model(const ColmapPlace& place) {
  return std::make_shared<ColmapReconstruction>(read_set_file(place.file("cameras")),
                                                read_set_file(place.file("images")), place.extension == ".bin");
}

// The models of one project each have cameras of their own, and all look for their images in one folder.
void refuse_shared_images(const ColmapReconstruction& model, const fs::path& written_to) {
  std::set<std::string> names;
  for (const ColmapReconstruction::Image& image : model.images()) names.insert(image.name);
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(written_to.parent_path(), missing)) {
    const fs::path& sibling = entry.path();
    const std::optional<ColmapPlace> place = sibling != written_to ? colmap_model_in(sibling) : std::nullopt;
    if (!place) continue;
    const auto other = read_colmap_model(*place);
    if (std::ranges::any_of(other->images(), [&](const auto& image) { return names.contains(image.name); })) {
      throw UsageError(sibling.string() +
                       ": shares images with this model, and would no longer fit them; give -o another folder");
    }
  }
}

}  // namespace

std::vector<DataSet> find_colmap_sets(const fs::path& input, const BatchGroup& group) {
  const std::optional<ColmapPlace> place = find_colmap_model(input);
  if (!place) return {};
  const auto model = read_colmap_model(*place);
  const std::optional<fs::path> project = find_colmap_project(place->folder);
  const fs::path images = !group.image_folder.empty() || !project ? group.image_folder : *project / "images";
  if (!fs::is_directory(images)) {
    if (!group.image_folder.empty())
      throw UsageError("--image-folder: " + fs::absolute(images).string() + " is not a folder");
    throw UsageError(input.string() + ": the folder of its images was not found; name it with --image-folder");
  }
  const fs::path masks = group.mask_folder.empty() ? (images / "../masks").lexically_normal() : group.mask_folder;
  const bool has_masks = fs::is_directory(masks);
  if (!has_masks && !group.mask_folder.empty()) throw UsageError(masks.string() + ": is not a folder");

  DataSet set{model->calibration()};
  std::vector<fs::path> given;
  for (const ColmapReconstruction::Image& image : model->images()) given.emplace_back(image.name);
  const std::vector<fs::path> names = confined_names(given, images);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::size_t camera = model->images()[i].camera;
    const fs::path name = with_type(names[i], group.still_type);
    if (name != given[i].lexically_normal()) model->rename(i, name);
    set.pictures.push_back({images / given[i], "images" / name, camera, Content::picture});
    if (auto mask = has_masks ? find_colmap_mask(masks, given[i], name, camera) : std::nullopt) {
      set.pictures.push_back(std::move(*mask));
    }
    set.implied.push_back({masks / (given[i].string() + ".png"), "masks" / fs::path(name.string() + ".png")});
    set.implied.push_back({masks / with_type(given[i], "png"), "masks" / with_type(name, "png")});
  }
  if (!group.mask_folder.empty() && set.pictures.size() == names.size()) {
    throw UsageError(masks.string() + ": has no mask for any image; that of a.jpg is a.jpg.png or a.png");
  }

  const fs::path within = folder_for_model(real_path(place->folder), project);
  if (within.has_parent_path())
    set.check_output = [model, within](const fs::path& output) {
      refuse_shared_images(*model, (output / within).lexically_normal());
    };
  const auto add = [&](const char* stem, std::function<std::string(const PinholeViews&)> rewrite) {
    const fs::path file = place->file(stem);
    if (fs::exists(file)) set.documents.push_back({file, within / file.filename(), std::move(rewrite)});
    for (const char* type : {"bin", "txt"})
      set.implied.push_back({with_type(file, type), within / with_type(stem, type)});
  };
  add("cameras", [model](const PinholeViews& views) { return model->cameras_file(views); });
  add("images", [model](const PinholeViews& views) { return model->images_file(views); });
  add("points3D", [model, file = place->file("points3D")](const PinholeViews& views) {
    return model->points_file(read_set_file(file).bytes, views);
  });
  add("rigs", nullptr);
  add("frames", nullptr);
  return {std::move(set)};
}

}  // namespace undistort
