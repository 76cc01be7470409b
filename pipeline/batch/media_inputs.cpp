#include "pipeline/batch/media_inputs.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <set>

#include "config/document/text.h"
#include "config/log.h"
#include "config/naming_errors.h"
#include "pipeline/batch/folder_content.h"
#include "pipeline/batch/output_folder.h"
#include "pipeline/batch/output_names.h"
#include "pipeline/batch/recipe.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> read_input_list(const fs::path& list, const fs::path& base) {
  constexpr int max_megabytes = 1024;
  constexpr int max_names = 10'000'000;
  const std::string text = naming_errors(list.string(), [&] {
    return without_byte_order_mark(read_bytes(list == "-" ? "/dev/stdin" : list, max_megabytes));
  });
  const std::string_view separators = text.find('\0') != std::string::npos ? std::string_view("\0", 1) : "\r\n";
  std::string_view uncounted = text;
  for (int names = 0; !take_piece(uncounted, separators).empty();) {
    if (++names > max_names) throw UsageError(list.string() + ": has over 10 million names; split it");
  }
  std::vector<fs::path> paths;
  for (const std::string_view line : split(text, separators)) {
    // Blanks around a name are part of it only if there is such a file.
    const std::string_view name = without_blanks(line);
    std::error_code unreachable;
    if (name != line && fs::exists(base / line, unreachable)) {
      paths.emplace_back(line);
    } else if (!name.empty()) {
      paths.emplace_back(name);
    }
  }
  return paths;
}

struct MediaFile {
  FoundFile file;
  fs::path name;
  MediaKind kind;
};

// A batch's output folder is never read, which is a loss only if it also holds media that no batch made.
void warn_of_originals(const fs::path& folder) {
  try {
    const Journals journals(folder / batch_state_folder);
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      const std::string name = entry->path().lexically_relative(folder);
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (journals.find(name) == nullptr && !name.ends_with(".mask.png") &&
                 media_kind_of_name(name) != MediaKind::other) {
        return logger().warn(
            "{}: is left out as a batch's output folder, but holds files that no batch made, such as {}",
            folder.string(), name);
      }
    }
  } catch (const std::runtime_error& error) {
    logger().warn("{}: is left out as a batch's output folder ({})", folder.string(), error.what());
  }
}

// Goes through folders in the order of names. Links to folders come last, and lead only to folders that have not been
// seen: along every path, n folders that link to each other would give n! files.
class MediaSearch {
 public:
  explicit MediaSearch(PlanBuilder& plan) : plan_(plan) {}

  void search(std::vector<GroupInput> inputs) {
    for (GroupInput& input : inputs) {
      // A name in a list is wanted, whatever its type.
      if (input.file.error != 0) {
        found.push_back({input.file, input.name, media_kind_of_name(input.name)});
      } else if (input.file.is_folder()) {
        enter(input.file, input.name, Route::named);
      } else {
        add_file(std::move(input.file), input.name);
      }
    }
    for (; !links_.empty(); links_.pop_front()) enter(links_.front().file, links_.front().name, Route::linked);
  }

  std::vector<MediaFile> found;

 private:
  // How a folder was reached.
  enum class Route : std::uint8_t { named, within_named, linked };

  void add_file(FoundFile file, const fs::path& name) {
    MediaKind kind = MediaKind::other;
    try {
      kind = S_ISREG(file.status.st_mode) ? media_kind_of_file(file.path) : media_kind_of_name(file.path);
    } catch (const Error& error) {
      return plan_.add_unused(file.path, FileStatus::failed, error.what());
    }
    // A link to nothing may stand for a whole folder, as on a disk that is not mounted.
    if (kind != MediaKind::other || file.error != 0) {
      found.push_back({std::move(file), name, kind});
    } else {
      plan_.add_unused(file.path, FileStatus::skipped, "not a video or a picture");
    }
  }

  void skip_seen(const FoundFile& folder, const fs::path& name, const fs::path& seen_as) {
    plan_.add_unused(folder.path, FileStatus::skipped, "the same folder as " + seen_as.string());
    std::error_code absent;
    if (!fs::is_directory(plan_.output() / name, absent)) return;
    logger().warn("{}: is read only as {}, so its earlier outputs in {} are no longer kept up to date",
                  folder.path.string(), seen_as.string(), (plan_.output() / name).string());
  }

  void enter(const FoundFile& folder, const fs::path& name, Route route) {
    const std::pair identity{folder.status.st_dev, folder.status.st_ino};
    if (!walked_.emplace(identity, name).second) return;  // A list may name a folder and also those within it.
    if (const auto seen = seen_.find(identity); seen != seen_.end() && route == Route::linked) {
      return skip_seen(folder, name, seen->second);
    }
    std::error_code error;
    std::vector<std::string> entries;
    for (fs::directory_iterator entry(folder.path, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      entries.push_back(entry->path().filename());
    }
    if (error) {
      return plan_.add_unused(folder.path, FileStatus::failed,
                              folder.path.string() + ": cannot read: " + error.message());
    }
    if (route != Route::named && std::ranges::count(entries, batch_state_folder) > 0) {
      warn_of_originals(folder.path);
      return plan_.add_unused(folder.path, FileStatus::skipped, "the output of another batch");
    }

    std::ranges::sort(entries);
    seen_.emplace(identity, folder.path);
    for (const std::string& entry : entries) {
      FoundFile file(folder.path / entry);
      if (file.is_folder() && real_path(file.path) == plan_.output()) warn_of_originals(file.path);
      if (plan_.is_output(file) || entry == batch_state_folder) continue;
      if (entry.starts_with('.')) {
        plan_.add_unused(file.path, FileStatus::skipped, "hidden");
      } else if (!file.is_folder()) {
        add_file(std::move(file), name / entry);
      } else if (fs::is_symlink(file.path, error)) {
        links_.push_back({std::move(file), name / entry});
      } else {
        enter(file, name / entry, route == Route::linked ? route : Route::within_named);
      }
    }
  }

  PlanBuilder& plan_;
  std::map<std::pair<dev_t, ino_t>, fs::path> seen_;               // With the path by which each was first read.
  std::set<std::pair<std::pair<dev_t, ino_t>, fs::path>> walked_;  // With each place in the output.
  std::deque<GroupInput> links_;
};

std::string camera_stem(const GeometrySettings& geometry) {
  constexpr std::size_t longest = 60;
  std::string stem = (geometry.map.empty() ? geometry.calibration : geometry.map).stem();
  if (!geometry.camera.empty()) stem += "-" + geometry.camera;
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return stem.substr(0, longest);
}

// A video is judged as it is read, and so keeps the content that the group gives.
std::vector<Content> contents_of_media(const std::vector<MediaFile>& found, const Sampling& sampling,
                                       const Corrector& corrector) {
  const auto is_still = [](const MediaFile& media) {
    return media.kind != MediaKind::video && S_ISREG(media.file.status.st_mode);
  };
  std::vector<fs::path> stills;
  for (const MediaFile& media : found) {
    if (is_still(media)) stills.push_back(media.file.path);
  }
  const std::vector<Content> of_stills = contents_of_stills(stills, sampling, corrector);
  std::vector<Content> contents;
  contents.reserve(found.size());
  auto next = of_stills.begin();
  for (const MediaFile& media : found) contents.push_back(is_still(media) ? *next++ : sampling.content);
  return contents;
}

}  // namespace

std::vector<GroupInput> group_inputs(const BatchGroup& group, PlanBuilder& plan) {
  const fs::path folder = group.output.value_or("");
  std::vector<GroupInput> inputs;
  std::size_t outputs = 0;
  const auto add = [&](const std::vector<fs::path>& paths, bool keeps_paths, bool must_exist) {
    std::vector<fs::path> kept;
    const std::size_t first = inputs.size();
    for (const fs::path& path : paths) {
      FoundFile file(group.base / path);
      if (file.error != 0 && must_exist) {
        throw UsageError(file.path.string() + ": cannot read: " + std::generic_category().message(file.error));
      }
      if (plan.is_output(file)) {
        ++outputs;
        continue;
      }
      kept.push_back(keeps_paths ? path : file.is_folder() ? "" : path.filename());
      inputs.push_back({std::move(file)});
    }
    const std::vector<fs::path> names = confined_names(kept, group.base);
    for (std::size_t i = 0; i < names.size(); ++i) inputs[first + i].name = folder / names[i];
  };
  add(group.inputs, !group.output, true);
  if (!group.list.empty()) {
    plan.protect(group.list);
    add(read_input_list(group.list, group.base), true, false);
  }
  if (outputs > 0 && inputs.empty()) {
    throw UsageError("the inputs lie in the output folder, which is never read; give -o another folder");
  }
  if (outputs > 0) logger().warn("left out, since the output folder is never read: {} of the inputs", outputs);
  return inputs;
}

void add_media_group(const BatchGroup& group, PlanBuilder& plan) {
  const GeometrySettings& geometry = group.settings.geometry;
  const Corrector corrector(geometry);
  if (const std::optional<Size> size = corrector.natural_size()) corrector.fit({*size});  // Refuses a wrong view.
  for (const fs::path& source : corrector.input_files()) plan.protect(source);

  MediaSearch search(plan);
  search.search(group_inputs(group, plan));

  const bool has_videos = std::ranges::count(search.found, MediaKind::video, &MediaFile::kind) > 0;
  const Sampling& sampling = group.settings.engine.sampling;
  const std::vector<Content> contents = contents_of_media(search.found, sampling, corrector);
  std::string recipe = geometry_recipe(geometry) + (group.writes_masks ? " with masks " : " ");
  if (corrector.follows_camera_file()) recipe += "in the direction of its view file ";
  if (sampling.content == Content::depth && corrector.turns_axis()) recipe += "with depth along the view ";
  std::map<std::pair<MediaKind, Content>, std::size_t> treatments;
  for (std::size_t i = 0; i < search.found.size(); ++i) {
    const MediaFile& media = search.found[i];
    const bool is_video = media.kind == MediaKind::video;
    const std::string& type = is_video ? group.video_type : group.still_type;
    const fs::path name = with_type(media.name, type);
    const MediaKind output_kind = is_video || type.empty() ? media.kind : media_kind_of_name(name);
    const auto [treatment, is_new] = treatments.try_emplace({output_kind, contents[i]});
    if (is_new) {
      RunSettings settings = settings_for_kind(group, output_kind, has_videos);
      settings.engine.sampling.content = contents[i];
      treatment->second = plan.add_treatment({.recipe = recipe + coding_recipe(settings),
                                              .settings = settings,
                                              .corrector = [corrector] { return Corrector(corrector); },
                                              .frame_size = corrector.natural_size(),
                                              .camera_stem = camera_stem(geometry),
                                              .writes_mask = group.writes_masks});
    }
    plan.add(media.file, name, media.kind, treatment->second);
  }
}

}  // namespace undistort
