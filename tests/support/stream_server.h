#pragma once

#include <optional>

#include "tests/support/loopback.h"
#include "tests/support/process.h"

namespace undistort::test {

// MediaMTX on 127.0.0.1, for RTSP and SRT.
class StreamServer {
 public:
  // Where tests/run installs it, or else on the PATH; empty if it is in neither place.
  static std::string program();

  // `settings` are further lines of its configuration.
  explicit StreamServer(std::string settings = "paths: {all_others: }") : settings_(std::move(settings)) { start(); }

  void start();
  void kill() { process_.reset(); }
  const Process& process() const { return *process_; }
  // How often a publisher has begun to feed this path since start().
  int publications(const std::string& path) const;

  std::string rtsp(const std::string& path, const std::string& credentials = "") const;
  std::string rtsps(const std::string& path) const;
  // `stream` is "publish:PATH" or "read:PATH".
  std::string srt(const std::string& stream) const;

 private:
  TempDir folder_;
  std::string settings_;
  int port_ = free_port();
  int secure_port_ = free_port();
  std::optional<Process> process_;
};

#define SKIP_WITHOUT_STREAM_SERVER() \
  if (::undistort::test::StreamServer::program().empty()) GTEST_SKIP() << "MediaMTX is not installed"

}  // namespace undistort::test
