#include "tests/support/stream_server.h"

#include <spdlog/fmt/fmt.h>

#include <cstdlib>
#include <stdexcept>

#include "tests/support/eventually.h"
#include "tests/support/media.h"

namespace undistort::test {

std::string StreamServer::program() {
  for (const std::string& folder : split(fmt::format(".cache/mediamtx/bin:{}", std::getenv("PATH")), ':')) {
    if (std::filesystem::exists(folder + "/mediamtx")) return std::filesystem::absolute(folder + "/mediamtx");
  }
  return "";
}

void StreamServer::start() {
  folder_.write("server.yml", fmt::format("rtspAddress: 127.0.0.1:{0}\nsrtAddress: 127.0.0.1:{0}\n"
                                          "rtspsAddress: 127.0.0.1:{1}\nrtspTransports: [tcp]\n"
                                          "rtmp: no\nhls: no\nwebrtc: no\n{2}\n",
                                          port_, secure_port_, settings_));
  process_.emplace(std::vector<std::string>{program(), "server.yml"}, "", folder_.path());
  if (!eventually([&] { return occurrences(process_->out(), "[SRT] listener opened") > 0; })) {
    throw std::runtime_error("MediaMTX has not started: " + process_->out());
  }
}

int StreamServer::publications(const std::string& path) const {
  return occurrences(process_->out(), "is publishing to path '" + path + "'");
}

std::string StreamServer::rtsp(const std::string& path, const std::string& credentials) const {
  return fmt::format("rtsp://{}{}127.0.0.1:{}/{}", credentials, credentials.empty() ? "" : "@", port_, path);
}

std::string StreamServer::rtsps(const std::string& path) const {
  return fmt::format("rtsps://127.0.0.1:{}/{}", secure_port_, path);
}

std::string StreamServer::srt(const std::string& stream) const {
  return fmt::format("srt://127.0.0.1:{}?streamid={}", port_, stream);
}

}  // namespace undistort::test
