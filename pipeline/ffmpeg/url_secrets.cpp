#include "pipeline/ffmpeg/url_secrets.h"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <set>

#include "pipeline/ffmpeg/handles.h"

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

struct KnownSecrets {
  std::mutex mutex;
  // Downwards, so that a word comes before those that it begins with.
  std::set<std::string, std::greater<>> words;
};

KnownSecrets& known_secrets() {
  static KnownSecrets instance;
  return instance;
}

// To hide "stream" or "554" wherever it occurs would garble messages, and keep nothing secret.
bool could_be_key(std::string_view word) {
  const bool is_plain_word = std::ranges::all_of(word, [](unsigned char letter) { return std::islower(letter) != 0; });
  return word.size() >= (is_plain_word ? 9 : 5);
}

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
  shown += parts.host_and_port;
  if (path.size() <= 1) return shown;
  // Some formats are known by nothing else.
  const std::string extension = std::filesystem::path(path).extension();
  const bool is_media = av_guess_format(nullptr, ("media" + extension).c_str(), nullptr) != nullptr &&
                        "media" + extension == stand_in_name(path);
  return shown + "/***" + (is_media ? extension : "");
}

void remember_url_secrets(std::string_view url) {
  const UrlParts parts(url);
  const std::lock_guard lock(known_secrets().mutex);
  const auto remember = [&](std::string_view word) {
    if (could_be_key(word)) known_secrets().words.emplace(word);
  };
  const std::string_view credentials = parts.authority.substr(0, parts.authority.size() - parts.host_and_port.size());
  for (std::string_view rest : {credentials, parts.rest}) {
    remember(rest.substr(0, rest.find('?')));
    while (!rest.empty()) {
      const std::size_t end = std::min(rest.find_first_of("/?#&;:,=@."), rest.size());
      if (!rest.substr(end).starts_with('=')) remember(rest.substr(0, end));  // Else the name of an option.
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }
}

std::string hide_url_secrets(std::string_view text) {
  std::string shown;
  for (std::size_t at = text.find("://"); at != text.npos; at = text.find("://")) {
    std::size_t end = std::min(text.find(' ', at), text.size());
    if (text[end - 1] == ':' || text[end - 1] == '\'') --end;  // As after a name in a message.
    shown += public_url(text.substr(0, end));
    text.remove_prefix(end);
  }
  return shown.append(text);
}

std::string hide_remembered_secrets(std::string text) {
  const std::lock_guard lock(known_secrets().mutex);
  for (const std::string& word : known_secrets().words) {
    for (std::size_t at = text.find(word); at != text.npos; at = text.find(word, at + 3))
      text.replace(at, word.size(), "***");
  }
  return text;
}

}  // namespace undistort
