#include "pipeline/ffmpeg/log_watch.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

#include "config/log.h"
#include "pipeline/ffmpeg/handles.h"
#include "pipeline/ffmpeg/url_secrets.h"

namespace undistort {
namespace {

thread_local std::string logged_error;

struct Complaints {
  std::mutex mutex;
  std::map<const void*, std::string> by_owner;
};

Complaints& complaints() {
  static Complaints instance;
  return instance;
}

// FFmpeg's levels do not quite tell harm from oddity.
bool tells_of_damage(int level, std::string_view message) {
  // Errors that cost no picture: webcams' private segments, streams cut at an open group, makers' own SEI messages.
  constexpr std::array harmless = {
      "unable to decode APP fields", "mmco: unref short failure", "SEI", "EXIF", "number of reference frames",
      "Invalid TIFF header",         "invalid TIFF header"};
  constexpr std::array harmful = {"concealing", "EOI missing", "Sample interleaved images"};
  const auto occurs = [&](const char* words) { return message.find(words) != std::string_view::npos; };
  return level <= AV_LOG_ERROR ? std::ranges::none_of(harmless, occurs) : std::ranges::any_of(harmful, occurs);
}

const void* owner_of(void* context) {
  const AVClass* type = context != nullptr ? *static_cast<const AVClass**>(context) : nullptr;
  if (type == avcodec_get_class()) return static_cast<AVCodecContext*>(context)->opaque;
  if (type == avformat_get_class()) return static_cast<AVFormatContext*>(context)->opaque;
  return nullptr;
}

void on_ffmpeg_log(void* context, int tinted_level, const char* format, va_list arguments) {
  const int level = tinted_level & 0xff;
  if (level > AV_LOG_INFO) return;
  // Whole, since a URL that is cut short no longer shows where its password is.
  char* formatted = nullptr;
  if (vasprintf(&formatted, format, arguments) < 0) return;
  const std::unique_ptr<char, decltype(&std::free)> whole(formatted, std::free);
  const std::string text = hide_remembered_secrets(hide_url_secrets(formatted));
  std::string_view message = text;
  message = message.substr(0, message.find('\n'));
  message = message.substr(0, message.find_last_not_of(". ") + 1);
  if (message.empty()) return;

  logger().debug("FFmpeg: {}", message);
  if (level <= AV_LOG_ERROR && logged_error.empty()) logged_error = message;
  if (!tells_of_damage(level, message)) return;
  const std::lock_guard lock(complaints().mutex);
  const auto watched = complaints().by_owner.find(owner_of(context));
  if (watched != complaints().by_owner.end() && watched->second.empty()) watched->second = message;
}

}  // namespace

void capture_ffmpeg_log() {
  static std::once_flag once;
  std::call_once(once, av_log_set_callback, on_ffmpeg_log);
}

std::string take_logged_error() { return std::exchange(logged_error, {}); }

LogWatch::LogWatch(const void* owner) : owner_(owner) {
  const std::lock_guard lock(complaints().mutex);
  complaints().by_owner[owner_];
}

LogWatch::~LogWatch() {
  const std::lock_guard lock(complaints().mutex);
  complaints().by_owner.erase(owner_);
}

std::string LogWatch::take_complaint() const {
  const std::lock_guard lock(complaints().mutex);
  return std::exchange(complaints().by_owner[owner_], {});
}

}  // namespace undistort
