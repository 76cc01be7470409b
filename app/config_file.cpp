#include "app/config_file.h"

#include <spdlog/fmt/fmt.h>
#include <toml++/toml.h>

#include <algorithm>
#include <regex>

#include "config/document/text.h"

namespace undistort::app {
namespace {

// Stored files may have `view = full`, which is not TOML.
std::string with_bare_values_quoted(const std::string& text) {
  static const std::regex bare(R"(^([ \t]*[\w.-]{1,99}[ \t]*=[ \t]*)([^"'\[{#\s][^'#\n]{0,999}?)([ \t]*(#|$)))",
                               std::regex::multiline);
  return std::regex_replace(text, bare, "$1'$2'$3");
}

toml::table parse_toml(const std::string& text) {
  try {
    try {
      return toml::parse(text);
    } catch (const toml::parse_error&) {
      return toml::parse(with_bare_values_quoted(text));
    }
  } catch (const toml::parse_error& error) {
    throw CLI::ConfigError(fmt::format("line {}: {}", error.source().begin.line, printable(error.description(), 200)));
  }
}

// As they would be typed.
void add_words(const toml::node& value, std::vector<std::string>& words) {
  if (const toml::array* list = value.as_array()) {
    for (const toml::node& element : *list) add_words(element, words);
  } else if (value.is_string()) {
    words.push_back(value.ref<std::string>());
  } else if (value.is_integer()) {
    words.push_back(std::to_string(value.ref<std::int64_t>()));
  } else if (value.is_floating_point()) {
    words.push_back(fmt::to_string(value.ref<double>()));
  } else if (value.is_boolean()) {
    words.emplace_back(value.ref<bool>() ? "true" : "false");
  } else {
    throw CLI::ConfigError(
        fmt::format("line {}: a value is text, a number, true, false or a list", value.source().begin.line));
  }
}

void add_items(const toml::table& table, const std::vector<std::string>& sections,
               std::vector<CLI::ConfigItem>& items) {
  for (const auto& [key, value] : table) {
    if (const toml::table* section = value.as_table()) {
      std::vector<std::string> inner = sections;
      inner.emplace_back(key.str());
      add_items(*section, inner, items);
    } else {
      CLI::ConfigItem item{sections, std::string(key.str())};
      add_words(value, item.inputs);
      if (!item.inputs.empty()) items.push_back(std::move(item));
    }
  }
}

// A key outside any section belongs to whichever command is running, so that one file serves them all. CLI11's own
// parser knows too little TOML: a # ends even a quoted value.
class SharedConfig : public CLI::ConfigTOML {
 public:
  explicit SharedConfig(const CLI::App& program) : program_(program) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> all;
    add_items(parse_toml(decode_text({std::istreambuf_iterator<char>(input), {}})), {}, all);
    std::vector<CLI::ConfigItem> own;
    std::vector<CLI::ConfigItem> shared;
    for (CLI::ConfigItem& item : all) {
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

}  // namespace undistort::app
