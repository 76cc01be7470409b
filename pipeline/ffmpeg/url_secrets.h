#pragma once

#include <string>
#include <string_view>

namespace undistort {

// Whether a password may hold one of / ? #, so that there is no telling where it ends.
bool has_ambiguous_password(std::string_view url);

// A URL without its user, password and query, and with *** for its path, any part of which may be a stream key. A media
// file's extension stays.
std::string public_url(std::string_view url);

// The same for each URL in a text, where a space ends it.
std::string hide_url_secrets(std::string_view text);

// Servers and libraries also quote bare parts of a URL. The second hides those of each URL that the first has been
// given. Any thread may call them.
void remember_url_secrets(std::string_view url);
std::string hide_remembered_secrets(std::string text);

}  // namespace undistort
