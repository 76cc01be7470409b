#include "pipeline/ffmpeg/url_secrets.h"

#include <algorithm>

namespace undistort {
namespace {

struct UrlParts {
  explicit UrlParts(std::string_view url) {
    const std::size_t start = url.find("://") + 3;
    const std::size_t end = std::min(url.find_first_of("/?#", start), url.size());
    scheme = url.substr(0, start);
    authority = url.substr(start, end - start);
    host_and_port = authority.substr(authority.rfind('@') + 1);
    rest = url.substr(end);
  }

  std::string_view scheme;  // With its "://".
  std::string_view authority;
  std::string_view host_and_port;
  std::string_view rest;
};

}  // namespace

bool has_ambiguous_password(std::string_view url) {
  const UrlParts parts(url);
  const std::string_view after_host = parts.host_and_port.substr(parts.host_and_port.rfind(']') + 1);
  const std::size_t colon = after_host.find(':');
  if (colon != url.npos && after_host.find_first_not_of("0123456789", colon + 1) != url.npos) return true;
  // In the value of a query, an @ is ordinary.
  return parts.authority.find(':') != url.npos && parts.rest.find('@') < parts.rest.find('=', parts.rest.find('?'));
}

std::string public_url(std::string_view url) {
  const UrlParts parts(url);
  std::string shown(parts.scheme);
  if (has_ambiguous_password(url)) return shown + "***";
  const std::string_view path = parts.rest.substr(0, parts.rest.find_first_of("?#"));
  const std::size_t equals = path.find('=');  // Some cameras take /user=NAME&password=WORD.
  return shown.append(parts.host_and_port).append(path.substr(0, equals)).append(equals != url.npos ? "=***" : "");
}

std::string hide_url_secrets(std::string_view text) {
  std::string shown;
  for (std::size_t at = text.find("://"); at != text.npos; at = text.find("://")) {
    std::size_t end = std::min(text.find(' ', at), text.size());
    if (text[end - 1] == ':') --end;  // As after a name in a message.
    shown += public_url(text.substr(0, end));
    text.remove_prefix(end);
  }
  return shown.append(text);
}

}  // namespace undistort
