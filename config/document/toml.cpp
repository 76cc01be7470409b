#include <spdlog/fmt/fmt.h>
#include <toml++/toml.h>

#include <algorithm>

#include "config/document/parsers.h"
#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

void add_toml_content(const toml::node& node, Field& field) {
  if (const toml::table* table = node.as_table()) {
    // toml++ sorts the keys, but a camera's index counts in the file's order.
    std::vector<std::pair<std::string_view, const toml::node*>> entries;
    for (const auto& [key, value] : *table) entries.emplace_back(key.str(), &value);
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.second->source().begin.line; });
    for (const auto& [key, value] : entries) add_toml_content(*value, field.add(key));
  } else if (const toml::array* list = node.as_array()) {
    for (const toml::node& item : *list) add_toml_content(item, field.add(""));
  } else if (node.is_number()) {
    field.set_text(fmt::format("{}", node.value_or(0.0)));
  } else if (node.is_boolean()) {
    field.set_text(node.value_or(false) ? "true" : "false");
  } else {
    field.set_text(node.value_or(std::string_view()));
  }
}

// toml++ limits the depth of brackets but not of dotted keys, and recurses once for each dot.
void refuse_runaway_dots(std::string_view text) {
  int dots = 0;
  for (const char c : text) {
    dots = c == '\n' || c == ',' || c == '=' ? 0 : dots + (c == '.');
    if (dots > 4 * max_nesting) throw UsageError(too_deep_message);
  }
}

}  // namespace

std::string parse_toml(std::string_view text, Field& root) {
  limit_marks(text, ",[=", 500'000);
  refuse_runaway_dots(text);
  try {
    add_toml_content(toml::parse(text), root);
  } catch (const toml::parse_error& error) {
    return fmt::format("line {}: {}", error.source().begin.line, printable(error.description(), 120));
  }
  return {};
}

bool parse_ini(std::string_view text, Field& root) {
  Field* section = &root;
  for (const std::string_view whole_line : content_lines(text, "#")) {
    const std::string_view line = without_blanks(whole_line.substr(0, whole_line.find("//")));
    if (line.empty() || line.starts_with(';')) continue;
    if (std::ranges::count(line, '[') != std::ranges::count(line, ']')) return false;
    if (const std::size_t equals = line.find('='); equals != std::string_view::npos) {
      std::string value(without_blanks(line.substr(equals + 1)));
      std::erase(value, '"');
      section->add(without_blanks(line.substr(0, equals)), value);
    } else if (line.starts_with('[') && line.ends_with(']')) {
      section = &root.add(line.substr(1, line.size() - 2));
    } else {
      return false;
    }
  }
  return true;
}

}  // namespace undistort
