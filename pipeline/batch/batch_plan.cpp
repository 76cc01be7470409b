#include "pipeline/batch/batch_plan.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <queue>
#include <set>

#include "pipeline/batch/data_set.h"
#include "pipeline/batch/media_inputs.h"
#include "pipeline/batch/output_folder.h"
#include "pipeline/batch/output_names.h"
#include "pipeline/encode/encoder_setup.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

// What would fail every file alike.
void check_group_options(const BatchGroup& group) {
  const RunSettings& settings = group.settings;
  if (!settings.encode.codec.empty()) named_encoders(settings.encode.codec);
  requested_format(settings.encode);
  requested_rate(settings);
  engine_settings(settings);
  const auto kind = [](const std::string& type) {
    return type.find_first_of("/.") == type.npos ? media_kind_of_name("name." + type) : MediaKind::other;
  };
  if (const std::string& type = group.still_type;
      !type.empty() && (kind(type) == MediaKind::other || kind(type) == MediaKind::video)) {
    throw UsageError("--still-type: '" + type + "' is not a type of picture, such as jpg or png");
  }
  if (const std::string& type = group.video_type; !type.empty() && kind(type) != MediaKind::video) {
    throw UsageError("--video-type: '" + type + "' is not a type of video, such as mp4 or mkv");
  }
}

// A file that is named twice, to the same end, counts once.
void check_output_names(std::vector<BatchFile>& files, const fs::path& output) {
  const auto same_job = [](const BatchFile& a, const BatchFile& b) {
    return a.name == b.name && (a.name.empty() ? a.input == b.input : a.fingerprint == b.fingerprint);
  };
  files.erase(std::unique(files.begin(), files.end(), same_job), files.end());

  std::map<std::string_view, const BatchFile*> folders;
  for (const BatchFile& file : files) {
    for (std::size_t slash = 0; (slash = file.name.find('/', slash + 1)) != std::string::npos;) {
      folders.emplace(std::string_view(file.name).substr(0, slash), &file);
    }
  }
  const BatchFile* before = nullptr;
  for (const BatchFile& file : files) {
    if (file.name.empty()) continue;
    const auto folder = folders.find(file.name);
    const BatchFile* rival = folder != folders.end()               ? folder->second
                             : before && before->name == file.name ? before
                                                                   : nullptr;
    if (rival != nullptr) {
      const bool differ_in_type =
          fs::path(rival->input).extension() != fs::path(file.input).extension() && rival->name == file.name;
      throw UsageError(fmt::format(
          "{} and {} would both go to {}; {}, or give each its own output in a manifest", rival->input, file.input,
          (output / file.name).string(),
          differ_in_type ? "let them keep their types" : "name a folder that holds both, if they are of one camera"));
    }
    if (file.name == "." || !stays_inside(file.name) || is_reserved_by_batch(file.name)) {
      throw UsageError(file.input + ": its output cannot be called " + file.name);
    }
    before = &file;
  }

  const fs::path real_output = real_path(output);
  folders.emplace(batch_state_folder, nullptr);
  for (const auto& [name, file] : folders) {
    std::error_code absent;
    if (fs::is_symlink(output / name, absent) && !lies_within(real_path(output / name), real_output)) {
      throw UsageError((output / name).string() + ": is a link that leads out of the output folder");
    }
  }
}

// The largest file goes first, each to the shard that has least so far. Files that are not used go to the first.
void keep_shard(BatchPlan& plan, Shard shard) {
  std::vector<BatchFile>& files = plan.files;
  constexpr std::int64_t bytes_for_opening = 4096;
  if (shard.count == 1) return;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (!files[i].name.empty()) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return files[i].identity.bytes; });
  using Share = std::pair<std::int64_t, int>;
  std::priority_queue<Share, std::vector<Share>, std::greater<>> shares;
  for (int index = 0; index < std::min<std::int64_t>(shard.count, std::ssize(order)); ++index) shares.emplace(0, index);
  std::vector<int> owners(files.size());
  for (const std::size_t i : order) {
    const Share least = shares.top();
    shares.pop();
    shares.emplace(least.first + files[i].identity.bytes + bytes_for_opening, least.second);
    owners[i] = least.second;
  }
  std::vector<BatchFile> own;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (owners[i] == shard.index) {
      own.push_back(std::move(files[i]));
    } else if (!files[i].name.empty() && plan.treatments[files[i].treatment].data_set > 0) {
      plan.other_shards_files.push_back(std::move(files[i]));
    }
  }
  files = std::move(own);
}

}  // namespace

FileOutcome FileOutcome::failed_by(const std::exception& error) {
  return {.status = FileStatus::failed,
          .message = error.what(),
          .found_disk_full = dynamic_cast<const DiskFull*>(&error) != nullptr};
}

BatchPlan plan_batch(const BatchSettings& settings) {
  capture_ffmpeg_log();
  if (settings.shard.index < 0 || settings.shard.index >= settings.shard.count) {
    throw UsageError("--shard I/N needs an I from 0 to N - 1");
  }
  check_seconds(settings.timeout, "--timeout", 1);
  if (const FoundFile output(settings.output); settings.output.empty() || (output.error == 0 && !output.is_folder())) {
    throw UsageError("-o '" + settings.output.string() + "' is not a folder");
  }
  PlanBuilder builder(settings.output);
  for (const fs::path& source : settings.other_inputs) builder.protect(source);
  for (const BatchGroup& group : settings.groups) {
    check_group_options(group);
    const GeometrySettings& geometry = group.settings.geometry;
    (geometry.calibration.empty() && geometry.map.empty() ? add_data_set_group : add_media_group)(group, builder);
  }

  BatchPlan plan = builder.take();
  std::ranges::sort(plan.files, {}, [](const BatchFile& file) { return std::tie(file.name, file.input); });
  if (std::ranges::all_of(plan.files,
                          [](const BatchFile& file) { return file.outcome.status == FileStatus::skipped; })) {
    const bool has_list = std::ranges::any_of(settings.groups, [](const auto& group) { return !group.list.empty(); });
    throw UsageError(has_list ? "the list names no video or picture"
                              : "the inputs hold no video or picture (a file that lists them goes with --list)");
  }
  check_output_names(plan.files, settings.output);
  std::erase_if(plan.leftovers, [&](const Leftover& leftover) {
    return std::ranges::binary_search(plan.files, leftover.name, {}, &BatchFile::name);
  });
  keep_shard(plan, settings.shard);
  return plan;
}

}  // namespace undistort
