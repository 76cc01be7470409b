#include "pipeline/live/address.h"

extern "C" {
#include <libavutil/parseutils.h>
}
#include <spdlog/fmt/fmt.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/url_secrets.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr unsigned video4linux_major = 81;

Address::Kind kind_of_path(const std::string& path) {
  using enum Address::Kind;
  if (is_standard_stream(path)) return pipe;
  struct stat status {};
  // An unplugged camera has no node.
  if (stat(path.c_str(), &status) != 0) {
    return path.starts_with("/dev/video") || path.starts_with("/dev/v4l/") ? video_device : file;
  }
  if (S_ISCHR(status.st_mode) && major(status.st_rdev) == video4linux_major) return video_device;
  return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ? file : pipe;
}

// A space would hide from hide_url_secrets() where the URL ends. FFmpeg reads + in its own options as one.
std::string without_spaces(const std::string& url, bool query_holds_options) {
  const std::size_t query = url.find('?');
  std::string escaped;
  for (std::size_t i = 0; i < url.size(); ++i) {
    const auto byte = static_cast<unsigned char>(url[i]);
    escaped += byte > ' '                                        ? url.substr(i, 1)
               : byte == ' ' && query_holds_options && i > query ? "+"
                                                                 : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

}  // namespace

Address::Address(const std::string& text) : name_(text) {
  if (text.empty()) throw UsageError("a source or an output has an empty name");
  const auto scheme_end = std::ranges::find_if(text, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  if (!std::string_view(scheme_end, text.end()).starts_with("://")) {
    // It would be shown, and could become a file's name.
    const bool is_relative = !text.starts_with('/') && !text.starts_with("./");
    const bool lacks_slash =
        is_named(std::string(text.begin(), scheme_end).c_str(), "rtsp,rtsps,rtmp,rtmps,srt,udp,tcp,http,https") &&
        (text.find(":/") != text.npos || std::string_view(scheme_end, text.end()).starts_with("//"));
    if (text.find("://") != text.npos || lacks_slash || (is_relative && text.find('@', text.find(':')) != text.npos)) {
      throw UsageError(
          "a source or an output looks like a mistyped URL; begin it as rtsp://, or a file's name with ./");
    }
    kind_ = kind_of_path(text);
    return;
  }
  kind_ = Kind::network;
  name_ = public_url(text);
  if (has_ambiguous_password(text)) {
    throw UsageError(name_.string() + ": has a port that is no number, or a password with / ? or #; " +
                     "write those as %2F %3F and %23, and an @ in the path as %40");
  }
  std::transform(text.begin(), scheme_end, std::back_inserter(scheme_),
                 [](unsigned char letter) { return std::tolower(letter); });
  url_ = without_spaces(scheme_ + text.substr(scheme_.size()), is("srt,udp,tcp"));
  remember_url_secrets(text);
  remember_url_secrets(url_);
  std::array<char, 256> host{};
  av_url_split(nullptr, 0, nullptr, 0, host.data(), host.size(), &port_, nullptr, 0, url_.c_str());
  host_ = host.data();
}

bool Address::is(const char* schemes) const { return kind_ == Kind::network && is_named(scheme_.c_str(), schemes); }

bool Address::listens(bool writing) const {
  if (is("udp")) return !writing;
  return is("srt") ? option("mode") == "listener" : is("tcp") && option("listen").value_or("0") != "0";
}

std::optional<std::string> Address::option(const char* name) const {
  const std::size_t query = url_.find('?');
  std::array<char, 256> value{};
  if (query == url_.npos || av_find_info_tag(value.data(), value.size(), name, &url_[query]) == 0) return std::nullopt;
  return value.data();
}

}  // namespace undistort
