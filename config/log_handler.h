#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace undistort {

enum class LogLevel : std::uint8_t { debug, info, warning, error };

// The library prints warnings and errors to stderr, until this gives it a handler for messages of `least` and above.
// An empty one silences it. The handler may be called on any thread, one at a time. Call this before other threads use
// the library.
void set_log_handler(LogLevel least, std::function<void(LogLevel, std::string_view)> handler);

}  // namespace undistort
