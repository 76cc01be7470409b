#pragma once

#include <atomic>
#include <limits>
#include <stop_token>

#include "pipeline/ffmpeg/handles.h"
#include "pipeline/live/address.h"
#include "pipeline/live/live_settings.h"

namespace undistort {

// Throws UsageError for a scheme that does not go in this direction, or a certificate that could not be verified.
void check_url(const Address& address, const NetworkSettings& settings, bool writing);

// One use of a URL, whose waits end when `stop` is requested or the other end stays silent. The address and the
// settings outlive it, and it outlives whatever has its interrupter. Failures throw Error.
class Connection {
 public:
  Connection(const Address& address, const NetworkSettings& settings, bool writing, std::stop_token stop);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // For all but RTSP, whose muxer and demuxer connect by themselves, with add_options() and interrupter().
  AVIOContext& open();
  void add_options(Dictionary& options) const;
  AVIOInterruptCB interrupter();

  // The other end has the timeout, and this much more, from now.
  void expect_answer(double extra_seconds = 0);
  // Ends all further waits at once.
  void hang_up() { deadline_ = 0; }
  // Throws if the other end is overdue. FFmpeg's own message would then be about an interruption.
  void check_silence() const;

 private:
  void wait_for_host_name();
  bool is_over() const;

  const Address& address_;
  const NetworkSettings& settings_;
  const bool writing_;
  const std::stop_token stop_;
  std::atomic<double> deadline_ = std::numeric_limits<double>::infinity();
  std::unique_ptr<AVIOContext, Release<avio_closep>> bytes_;
};

}  // namespace undistort
