#pragma once

#include <spdlog/logger.h>

namespace undistort {

// The library's logger. It writes warnings to stderr; a program may change its level and its sinks before starting
// work.
spdlog::logger& logger();

}  // namespace undistort
