#include "app/common_options.h"

#include <algorithm>

#include "app/commands.h"
#include "config/log.h"

namespace undistort::app {
namespace {

// TOML in which a key outside any section belongs to whichever command is running, so that one file serves them all.
class SharedConfig : public CLI::ConfigTOML {
 public:
  explicit SharedConfig(const CLI::App& program) : program_(program) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> own;
    std::vector<CLI::ConfigItem> shared;
    for (CLI::ConfigItem& item : CLI::ConfigTOML::from_config(input)) {
      if (item.name == "++" || item.name == "--") continue;  // CLI11's marks for the ends of a section.
      const auto takes_item = [&](const CLI::App* command) {
        const bool addressed = item.parents.empty() || item.parents == std::vector{command->get_name()};
        return addressed && (command->get_option_no_throw("--" + item.name) != nullptr ||
                             command->get_option_no_throw(item.name) != nullptr);
      };
      const std::vector<const CLI::App*> takers = program_.get_subcommands(takes_item);
      if (takers.empty()) throw CLI::ConfigError("no option is called " + item.fullname());
      const auto running = std::ranges::find_if(takers, &CLI::App::parsed);
      if (running == takers.end()) continue;
      (item.parents.empty() ? shared : own).push_back({{(*running)->get_name()}, item.name, item.inputs});
    }
    own.insert(own.end(), shared.begin(), shared.end());  // The first value given to an option holds.
    return own;
  }

 private:
  const CLI::App& program_;
};

}  // namespace

void add_config_option(CLI::App& program) {
  program.set_config("--config", "", "Take options from a TOML file; the command line wins")->type_name("FILE");
  program.config_formatter(std::make_shared<SharedConfig>(program));
}

std::filesystem::path config_file(const CLI::App& command) {
  return command.get_parent()->get_config_ptr()->as<std::string>();
}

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
