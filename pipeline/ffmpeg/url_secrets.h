#pragma once

#include <string>
#include <string_view>

namespace undistort {

// Whether a password may hold one of / ? #, so that there is no telling where it ends.
bool has_ambiguous_password(std::string_view url);

// A URL without its user, password and query, and without what follows an = in its path.
std::string public_url(std::string_view url);

// The same for each URL in a text, where a space ends it.
std::string hide_url_secrets(std::string_view text);

}  // namespace undistort
