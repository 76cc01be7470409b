#include "app/config_file.h"

#include <spdlog/fmt/fmt.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "config/document/text.h"

namespace undistort::app {
namespace {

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
      if (key != "default") inner.emplace_back(key.str());
      add_items(*section, inner, items);
    } else {
      CLI::ConfigItem item{sections, std::string(key.str())};
      add_words(value, item.inputs);
      if (!item.inputs.empty()) items.push_back(std::move(item));
    }
  }
}

// CLI11's own parser knows too little TOML, but stored files may have its looser forms, such as `view = full`.
std::vector<CLI::ConfigItem> read_items(const std::string& text) {
  std::vector<CLI::ConfigItem> items;
  try {
    add_items(toml::parse(text), {}, items);
  } catch (const toml::parse_error& error) {
    const auto would_be_cut = [](std::string_view line) {
      const std::string_view kept = line.substr(0, line.find('#'));
      return !without_blanks(line).starts_with(';') && std::ranges::count(kept, '"') % 2 != 0;
    };
    if (std::ranges::any_of(split(text, "\n"), would_be_cut)) {
      throw CLI::ConfigError(
          fmt::format("line {}: {}", error.source().begin.line, printable(error.description(), 200)));
    }
    std::istringstream lines(text);
    items = CLI::ConfigTOML().from_config(lines);
    // Its marks for the ends of a section.
    std::erase_if(items, [](const CLI::ConfigItem& item) { return item.name == "++" || item.name == "--"; });
  }
  return items;
}

// A key outside any section belongs to whichever command is running, so that one file serves them all.
class SharedConfig : public CLI::ConfigTOML {
 public:
  explicit SharedConfig(const CLI::App& program) : program_(program) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> own;
    std::vector<CLI::ConfigItem> shared;
    for (CLI::ConfigItem& item : read_items(decode_text({std::istreambuf_iterator<char>(input), {}}))) {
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
