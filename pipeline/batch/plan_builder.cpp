#include "pipeline/batch/plan_builder.h"

#include <spdlog/fmt/fmt.h>

#include <cerrno>

#include "pipeline/batch/output_folder.h"
#include "pipeline/batch/output_names.h"
#include "pipeline/batch/recipe.h"

namespace undistort {

namespace fs = std::filesystem;

FoundFile::FoundFile(fs::path given) : path(std::move(given)) {
  if (stat(path.c_str(), &status) != 0) error = errno;
}

PlanBuilder::PlanBuilder(const fs::path& output) : output_(real_path(output)) {}

// From the output folder, so that moving both together, or naming them otherwise, changes nothing.
const std::string& PlanBuilder::way_to(const fs::path& folder) {
  const auto [way, is_new] = ways_.try_emplace(folder.string());
  if (is_new) way->second = real_path(folder).lexically_relative(output_);
  return way->second;
}

std::string PlanBuilder::place_of(const fs::path& file) {
  return way_to(file.parent_path()) + "/" + file.filename().string();
}

bool PlanBuilder::is_output(const FoundFile& file) {
  std::error_code unreachable;
  // A link may lead to an output that is yet to be made.
  if (file.error != 0 && fs::is_symlink(file.path, unreachable)) {
    return lies_within(real_path(file.path.parent_path() / fs::read_symlink(file.path, unreachable)), output_);
  }
  if (file.is_folder() || fs::is_symlink(file.path, unreachable)) return lies_within(real_path(file.path), output_);
  const std::string& way = way_to(file.path.parent_path());
  return way != ".." && !way.starts_with("../");
}

std::size_t PlanBuilder::add_treatment(Treatment treatment) {
  plan_.treatments.push_back(std::move(treatment));
  return plan_.treatments.size() - 1;
}

void PlanBuilder::add(const FoundFile& file, const fs::path& name, MediaKind kind, std::size_t treatment) {
  const struct stat& status = file.status;
  BatchFile& added = plan_.files.emplace_back(BatchFile{.input = file.path == "-" ? "./-" : file.path,
                                                        .name = name.lexically_normal(),
                                                        .kind = kind,
                                                        .treatment = treatment,
                                                        .identity = identity_from_status(status)});
  const std::string place = place_of(file.path);
  added.origin = digest(place);
  added.fingerprint = digest(fmt::format("{} {} {}.{} {}", plan_.treatments[treatment].recipe, status.st_size,
                                         status.st_mtim.tv_sec, status.st_mtim.tv_nsec, place));
  std::string problem;
  if (file.error != 0) {
    problem = "cannot read: " + std::generic_category().message(file.error);
  } else if (!S_ISREG(status.st_mode)) {
    problem = "is not a regular file";
  } else if (kind == MediaKind::other && !plan_.treatments[treatment].document) {
    problem = "is not a picture of any known type";
  }
  if (!problem.empty()) added.outcome = {FileStatus::failed, added.input + ": " + problem};
}

void PlanBuilder::add_unused(const fs::path& input, FileStatus status, std::string message) {
  plan_.files.push_back({.input = input, .outcome = {status, std::move(message)}});
}

void PlanBuilder::add_implied(const fs::path& input, const fs::path& name, int data_set) {
  std::error_code unreachable;
  if (!fs::exists(output_ / name, unreachable)) return;
  plan_.leftovers.push_back({name.lexically_normal(), digest(place_of(input)), data_set});
}

RunSettings settings_for_kind(const BatchGroup& group, MediaKind output_kind, bool group_has_videos) {
  RunSettings settings = group.settings;
  EncodeSettings& encode = settings.encode;
  auto quality = encode.codec_options.extract("quality");
  if (output_kind != MediaKind::video) {
    if (group_has_videos) encode = {.drop = encode.drop};
    settings.rate.clear();
  }
  // libvpx has an option of this name too, which takes a word.
  const bool is_for_stills = quality && quality.mapped().find_first_not_of("0123456789.") == std::string::npos;
  const bool takes_quality = is_for_stills ? output_kind == MediaKind::jpeg || output_kind == MediaKind::webp
                                           : output_kind == MediaKind::video || !group_has_videos;
  if (takes_quality) encode.codec_options.insert(std::move(quality));
  return settings;
}

}  // namespace undistort
