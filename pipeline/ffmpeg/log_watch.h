#pragma once

#include <string>

namespace undistort {

// Sends FFmpeg's log to ours, at debug level and without the secrets in its URLs, from now on.
void capture_ffmpeg_log();

// The first error that FFmpeg has logged on this thread since the last call, or "".
std::string take_logged_error();

// Demuxers and decoders carry on past most damage, and only log it. This collects such complaints, on any thread, from
// the format or codec context whose `opaque` is `owner`.
class LogWatch {
 public:
  explicit LogWatch(const void* owner);
  ~LogWatch();
  LogWatch(const LogWatch&) = delete;
  LogWatch& operator=(const LogWatch&) = delete;

  // The first complaint since the last call, or "".
  std::string take_complaint() const;

 private:
  const void* owner_;
};

}  // namespace undistort
