#include "pipeline/batch/manifest.h"

#include <spdlog/fmt/fmt.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>

#include "config/document/text.h"
#include "config/naming_errors.h"
#include "pipeline/batch/output_names.h"
#include "pipeline/batch/wildcards.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

constexpr int max_manifest_megabytes = 8;
constexpr std::size_t max_manifest_groups = 100'000;

// The keys of a map, spelt as options are.
std::vector<std::pair<std::string, YAML::Node>> manifest_entries(const YAML::Node& map) {
  std::vector<std::pair<std::string, YAML::Node>> entries;
  std::set<std::string> seen;
  if (!map.IsMap()) throw UsageError("expected keys with values");
  for (const auto& entry : map) {
    std::string key = entry.first.Scalar();
    std::ranges::replace(key, '_', '-');
    if (key == "<<") throw UsageError("merge keys (<<) are not supported; give shared options on the command line");
    if (!seen.insert(key).second) throw UsageError("'" + printable(key) + "' is given twice");
    entries.emplace_back(key, entry.second);
  }
  return entries;
}

// One value, a list of them, or a map as KEY=VALUE.
std::vector<std::string> manifest_values(const std::string& key, const YAML::Node& node) {
  const auto text = [&](const YAML::Node& value) {
    if (!value.IsScalar() || value.Scalar().empty()) throw UsageError("'" + printable(key) + "' needs a plain value");
    return value.Scalar();
  };
  if (!node.IsSequence() && !node.IsMap()) return {text(node)};
  std::vector<std::string> values;
  for (const auto& item : node)
    values.push_back(node.IsMap() ? text(item.first) + "=" + text(item.second) : text(item));
  return values;
}

// An alias stands for all that its anchor holds, so a small file can stand for a vast one.
void limit_expansion(const YAML::Node& groups) {
  if (groups.size() > max_manifest_groups) throw UsageError("has over 100,000 groups; split it");
  std::size_t bytes = 0;
  const auto count = [&](const YAML::Node& node) {
    bytes += 1 + node.Scalar().size();
    if (bytes > max_manifest_megabytes << 20) throw UsageError("is larger than 8 MB once its aliases are written out");
  };
  for (const YAML::Node& group : groups) {
    if (!group.IsMap()) continue;
    for (const auto& entry : group) {
      count(entry.first);
      count(entry.second);
      for (const auto& item : entry.second) {
        if (entry.second.IsMap()) count(item.first);
        count(entry.second.IsMap() ? item.second : item);
      }
    }
  }
}

bool names_a_path(const std::string& key, const std::string& value) {
  if (key == "view") return value != "crop" && value != "full" && value != "same";
  return key == "calibration" || key == "map" || key == "list" || key == "image-folder" || key == "mask-folder";
}

BatchGroup read_manifest_group(const YAML::Node& node, BatchGroup group, const ApplyOptions& apply,
                               Wildcards& wildcards) {
  GeometrySettings& geometry = group.settings.geometry;
  std::vector<std::string> words;
  for (const auto& [key, value] : manifest_entries(node)) {
    std::vector<std::string> values = manifest_values(key, value);
    if (key == "input" || key == "inputs") {
      for (const std::string& input : values) {
        std::ranges::move(wildcards.expand(group.base, input), std::back_inserter(group.inputs));
      }
    } else if (key == "output") {
      if (values.size() != 1 || !stays_inside(values[0])) {
        throw UsageError("'output' must be one folder within the batch's output folder");
      }
      group.output = values[0];
    } else {
      // These options have several forms, and the group's replaces whichever the command line gave.
      if (key == "calibration" || key == "map") geometry.calibration = geometry.second_calibration = geometry.map = "";
      if (key == "view") geometry.view_file.clear();
      if (key == "rotate") values = {fmt::format("{}", fmt::join(values, ","))};
      if (key.ends_with("size")) values = {fmt::format("{}", fmt::join(values, "x"))};
      for (const std::string& text : values) {
        words.push_back(fmt::format("--{}={}", key, names_a_path(key, text) ? (group.base / text).string() : text));
      }
    }
  }
  apply(group, std::move(words));
  if (group.inputs.empty() && group.list.empty()) throw UsageError("it has no 'input' or 'list'");
  return group;
}

std::vector<BatchGroup> read_manifest_groups(const YAML::Node& root, const BatchGroup& defaults,
                                             const ApplyOptions& apply) {
  const auto entries = manifest_entries(root);
  if (!root["version"]) throw UsageError("a manifest needs 'version: 1'");
  if (root["version"].as<double>() != 1) {
    throw UsageError("it is of version " + printable(root["version"].Scalar()) + ", and this release reads version 1");
  }
  for (const auto& [key, value] : entries) {
    if (key != "version" && key != "groups") throw UsageError("'" + printable(key) + "' is not 'version' or 'groups'");
  }
  if (!root["groups"] || !root["groups"].IsSequence()) throw UsageError("a manifest needs a list of 'groups'");
  limit_expansion(root["groups"]);
  Wildcards wildcards;
  std::vector<BatchGroup> groups;
  for (const YAML::Node& node : root["groups"]) {
    groups.push_back(naming_errors(fmt::format("the group at line {}", node.Mark().line + 1),
                                   [&] { return read_manifest_group(node, defaults, apply, wildcards); }));
  }
  return groups;
}

}  // namespace

std::vector<BatchGroup> read_manifest(const fs::path& path, const BatchGroup& defaults, const ApplyOptions& apply) {
  BatchGroup blank = defaults;
  blank.inputs.clear();
  blank.list.clear();
  blank.output.reset();
  blank.base = path.parent_path();
  return naming_errors(path.string(), [&] {
    const std::string text = read_bytes(path, max_manifest_megabytes);
    // The parser takes half a kilobyte for a value.
    if (std::ranges::count_if(text, [](char c) { return c == ',' || c == '\n' || c == '[' || c == '{'; }) > 1'000'000) {
      throw UsageError("has over a million lines and values; name many inputs in a 'list'");
    }
    try {
      std::vector<YAML::Node> documents = YAML::LoadAll(text);
      while (!documents.empty() && documents.back().IsNull()) documents.pop_back();
      if (documents.size() > 1) throw UsageError("has several YAML documents; put all groups into one");
      return read_manifest_groups(documents.empty() ? YAML::Node() : documents.front(), blank, apply);
    } catch (const YAML::Exception& error) {
      const bool is_too_deep = error.msg == YAML::ErrorMsg::BAD_FILE;  // Such are the parser's words for it.
      throw UsageError(fmt::format("line {}: {}{}", error.mark.line + 1,
                                   is_too_deep ? "it is nested too deeply" : printable(error.msg, 120),
                                   text.find("\n\t") != text.npos ? "; indent with spaces, not tabs" : ""));
    }
  });
}

}  // namespace undistort
