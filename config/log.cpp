#include "config/log.h"

#include <spdlog/sinks/stdout_sinks.h>

namespace undistort {

spdlog::logger& logger() {
  static spdlog::logger instance("undistort", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return instance;
}

}  // namespace undistort
