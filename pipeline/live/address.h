#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace undistort {

// Where a live run reads or writes.
class Address {
 public:
  enum class Kind : std::uint8_t { file, pipe, video_device, network };

  // Throws UsageError for a malformed URL.
  explicit Address(const std::string& text);

  Kind kind() const { return kind_; }
  // For messages and statistics. It holds no secret.
  const std::filesystem::path& name() const { return name_; }
  // For a URL whose name would be that of another.
  void add_to_name(const std::string& words) { name_ += words; }
  // Unless it is on the network.
  const std::filesystem::path& path() const { return name_; }

  // The rest are for URLs. This one may hold secrets, and so is for FFmpeg alone.
  const std::string& url() const { return url_; }
  const std::string& host() const { return host_; }
  bool has_port() const { return port_ > 0; }
  // From its query.
  std::optional<std::string> option(const char* name) const;
  // `schemes` are separated by commas.
  bool is(const char* schemes) const;
  // Whether it is our own, and waits for the other end: as its query asks, or to receive UDP.
  bool listens(bool writing) const;

 private:
  Kind kind_ = Kind::file;
  std::filesystem::path name_;
  std::string url_;
  std::string scheme_;
  std::string host_;
  int port_ = -1;
};

}  // namespace undistort
