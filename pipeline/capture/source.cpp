#include "pipeline/capture/source.h"

extern "C" {
#include <libavutil/parseutils.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "config/log.h"
#include "pipeline/capture/still_source.h"
#include "pipeline/capture/video_source.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/url_secrets.h"
#include "pipeline/name_pattern.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::size_t max_damage_lines = 10;

std::optional<NamePattern> input_pattern(const std::filesystem::path& input) {
  std::error_code ignored;
  if (std::filesystem::exists(input, ignored) || still_codec_for_name(input) == AV_CODEC_ID_NONE) return std::nullopt;
  return NamePattern::parse(input);
}

}  // namespace

void DamageLog::add(std::string line) {
  if (lines_.size() < max_damage_lines) {
    lines_.push_back(std::move(line));
  } else {
    ++unlisted_;
  }
}

std::vector<std::string> DamageLog::lines(const std::filesystem::path& input) const {
  std::vector<std::string> all = lines_;
  if (unlisted_ > 0) all.push_back(fmt::format("{}: damaged in {} more places", input.string(), unlisted_));
  return all;
}

void Omissions::add(const std::string& line) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(lines_, line) != lines_.end()) return;
  lines_.push_back(line);
  logger().warn("{}", line);
}

std::vector<std::string> Omissions::lines() const {
  const std::lock_guard lock(mutex_);
  return lines_;
}

void check_selection(const Selection& selection) {
  constexpr double max_seconds = 1e9;
  const auto is_time = [](double seconds) { return seconds >= 0 && seconds <= max_seconds; };
  if (!is_time(selection.start)) throw UsageError("--start must be from 0 to 1e9 seconds");
  if (selection.duration && !(is_time(*selection.duration) && *selection.duration > 0)) {
    throw UsageError("--duration must be above 0 and at most 1e9 seconds");
  }
  if (selection.every < 1) throw UsageError("--every must be 1 or more");
}

std::vector<Picture> read_first_frame(Source& source, const Selection& selection) {
  std::vector<Picture> opening;
  while (opening.empty() || !opening.back().frame) {
    std::optional<Picture> picture = source.read();
    if (picture) {
      opening.push_back(std::move(*picture));
      continue;
    }
    const std::filesystem::path& name = source.info().name;
    if (!source.damage().empty()) throw Error(source.damage().lines(name).front());
    if (selection.start > 0)
      throw UsageError(name.string() + ": has no frame in the time that --start and --duration choose");
    throw Error(name.string() + ": has no frame that can be decoded");
  }
  return opening;
}

std::optional<AVRational> requested_rate(const RunSettings& settings) {
  if (settings.rate.empty()) return std::nullopt;
  AVRational rate{};
  if (av_parse_video_rate(&rate, settings.rate.c_str()) < 0)
    throw UsageError("--rate: '" + settings.rate + "' is not a frame rate");
  return rate;
}

std::vector<std::filesystem::path> source_files(const std::filesystem::path& input) {
  const std::optional<NamePattern> pattern = input_pattern(input);
  if (!pattern) return {is_standard_stream(input) ? "/dev/stdin" : input};
  std::vector<std::filesystem::path> files;
  for (const std::int64_t number : pattern->existing_numbers()) files.push_back(pattern->path_of(number));
  return files;
}

std::unique_ptr<Source> open_source(const SourceSetup& setup) {
  const std::filesystem::path& input = setup.input;
  std::error_code ignored;
  if (std::filesystem::is_directory(input, ignored)) {
    throw UsageError(input.string() + ": is a folder; name a file, or a sequence such as frame-%04d.png");
  }
  std::optional<NamePattern> pattern = input_pattern(input);
  if (!pattern && input.string().find("://") != std::string::npos && !std::filesystem::exists(input, ignored)) {
    throw Error(public_url(input.string()) + ": is a URL, not a file; `undistort live` reads streams");
  }
  if (pattern || (!is_standard_stream(input) && is_still_file(input)))
    return std::make_unique<StillSource>(setup, std::move(pattern));
  if (!is_standard_stream(input) && std::filesystem::is_regular_file(input, ignored)) {
    if (const std::optional<ForeignFile> foreign = probe_foreign_file(input))
      throw Error(input.string() + ": " + foreign->objection());
  }
  return std::make_unique<VideoSource>(setup);
}

}  // namespace undistort
