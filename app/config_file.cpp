#include "app/config_file.h"

#include <spdlog/fmt/fmt.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <set>

#include "config/document/text.h"
#include "pipeline/ffmpeg/url_secrets.h"

namespace undistort::app {
namespace {

struct Setting {
  std::string section;  // Empty at the top.
  std::string key;
  std::vector<std::string> words;  // As they would be typed.
  toml::source_index line = 0;
};

[[noreturn]] void refuse_line(toml::source_index line, const std::string& mend) {
  throw CLI::ConfigError(fmt::format("line {}: {}", line, mend));
}

std::string read_config_text(std::istream& input) {
  constexpr std::size_t max_bytes = 1 << 20;
  // Each dot in a key is a table within a table, which the parser frees by recursion.
  constexpr int max_dots = 20'000;
  std::string bytes(max_bytes + 1, '\0');
  bytes.resize(input.read(bytes.data(), std::ssize(bytes)).gcount());
  if (input.bad()) throw CLI::ConfigError("cannot read it");
  if (bytes.size() > max_bytes || std::ranges::count(bytes, '.') > max_dots) {
    throw CLI::ConfigError("is over the limit of 1 MB and 20,000 dots for a config file; many inputs go into a --list");
  }
  return decode_text(std::move(bytes));
}

// The parser's own description quotes the file, which may hold a password, so it only picks one of ours.
const char* mend_for(std::string_view description) {
  constexpr std::array<std::pair<std::string_view, const char*>, 11> mends{{
      {"cannot redefine", "remove the repeated key or section"},
      {"cannot insert", "remove the repeated key or section"},
      {"saw ';'", "begin a comment with #"},
      {"utf-8", "save the file as UTF-8"},
      {"nested value depth", "write lists without lists in them"},
      {"table header", "write a section as [file], on a line of its own"},
      {"expected '='", "write key = value, and a flag as quiet = true"},
      {"root table", "write key = value, and a flag as quiet = true"},
      {"escape sequence", "put text with backslashes in single quotes, as in 'a\\b'"},
      {"unicode scalar", "put text with backslashes in single quotes, as in 'a\\b'"},
      {"parsing array", R"(write a list as ["a", "b"])"},
  }};
  for (const auto& [sign, mend] : mends) {
    if (description.find(sign) != std::string_view::npos) return mend;
  }
  return R"(quote the value, as in view = "full", unless it is a number, true or false)";
}

toml::table parse_config(const std::string& text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    refuse_line(error.source().begin.line, std::string("is not TOML; ") + mend_for(error.description()));
  }
}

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
    refuse_line(value.source().begin.line, "a value is text in quotes, a number, true, false or a list");
  }
}

// A section called "default" stands for the level that it is in.
void add_settings(const toml::table& table, const std::string& section, int depth, std::vector<Setting>& settings) {
  constexpr int max_depth = 3;
  for (const auto& [key, value] : table) {
    const toml::source_index line = key.source().begin.line;
    if (const toml::table* inner = value.as_table()) {
      if (depth == max_depth) refuse_line(line, "sections are named after commands, and hold no sections");
      const std::string name = (section.empty() ? "" : section + ".") + std::string(key.str());
      add_settings(*inner, key == "default" ? section : name, depth + 1, settings);
    } else {
      Setting setting{section, std::string(key.str()), {}, line};
      add_words(value, setting.words);
      if (!setting.words.empty()) settings.push_back(std::move(setting));
    }
  }
}

const CLI::Option* option_for(const CLI::App& command, const Setting& setting) {
  if (!setting.section.empty() && setting.section != command.get_name()) return nullptr;
  const CLI::Option* option = command.get_option_no_throw("--" + setting.key);
  return option != nullptr ? option : command.get_option_no_throw(setting.key);
}

// A key outside any section belongs to whichever command is running, so that one file serves them all.
class SharedConfig : public CLI::ConfigTOML {
 public:
  explicit SharedConfig(const CLI::App& program) : program_(program) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<Setting> settings;
    add_settings(parse_config(read_config_text(input)), "", 0, settings);
    std::ranges::stable_sort(settings, {}, &Setting::line);
    std::set<std::pair<std::string, const CLI::Option*>> seen;
    std::vector<CLI::ConfigItem> own;
    std::vector<CLI::ConfigItem> shared;
    for (const Setting& setting : settings) {
      const std::string name =
          printable(hide_url_secrets((setting.section.empty() ? "" : setting.section + ".") + setting.key));
      const std::vector<const CLI::App*> takers =
          program_.get_subcommands([&](const CLI::App* command) { return option_for(*command, setting) != nullptr; });
      if (takers.empty()) throw CLI::ConfigError(fmt::format("no option is called {} (line {})", name, setting.line));
      const auto running = std::ranges::find_if(takers, &CLI::App::parsed);
      if (running == takers.end()) continue;
      const CLI::Option* option = option_for(**running, setting);
      if (!seen.emplace(setting.section, option).second) refuse_line(setting.line, "remove the repeated key " + name);
      // CLI11 takes these for a flag that was given without a value, and so for true.
      const bool is_blank = setting.words[0].empty() || setting.words[0] == "{}";
      if (option->get_items_expected_max() == 0 && is_blank) refuse_line(setting.line, name + " is true or false");
      (setting.section.empty() ? shared : own).push_back({{(*running)->get_name()}, setting.key, setting.words});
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
