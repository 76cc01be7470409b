#include "app/commands.h"
#include "config/log.h"

namespace undistort::app {

void add_common_options(CLI::App& command, const std::string& example) {
  command.fallthrough();
  command.footer("Example: undistort " + example + "\nAny option may also come from a TOML file: --config FILE.");
  const auto set_quiet = [](std::int64_t count) {
    if (count > 0) logger().set_level(spdlog::level::warn);
  };
  const auto set_level = [](const std::string& name) { logger().set_level(spdlog::level::from_str(name)); };
  command.add_flag_function("-q,--quiet", set_quiet, "Print only warnings and errors");
  command.add_option_function<std::string>("--log-level", set_level, "How much to print; debug adds FFmpeg's own log")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}).description(""))
      ->type_name("debug|info|warning|error");
}

}  // namespace undistort::app
