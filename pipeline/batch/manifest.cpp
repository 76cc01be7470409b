#include "pipeline/batch/manifest.h"

#include <glob.h>
#include <spdlog/fmt/fmt.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <span>

#include "config/document/text.h"
#include "config/naming_errors.h"
#include "pipeline/batch/output_names.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

constexpr int max_manifest_megabytes = 8;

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

// A file with that very name wins.
std::vector<fs::path> expand_wildcards(const fs::path& base, const fs::path& pattern) {
  std::error_code unreachable;
  if (fs::exists(base / pattern, unreachable)) return {pattern};
  if (pattern.string().find("**") != std::string::npos) {
    throw UsageError(pattern.string() +
                     ": ** is not supported; name the folder, which is searched to any depth, or use a list");
  }
  const bool is_in_home = pattern.string().starts_with("~/");
  std::string literal_base;
  for (const char c : base.string()) literal_base += c == '/' ? std::string("/") : std::string{'\\', c};
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  if (glob((is_in_home ? pattern : literal_base / pattern).c_str(), GLOB_BRACE | (is_in_home ? GLOB_TILDE_CHECK : 0),
           nullptr, &found) != 0) {
    throw UsageError((base / pattern).string() + ": no file has this name or fits it as a pattern");
  }
  std::vector<fs::path> paths;
  for (const fs::path match : std::span(found.gl_pathv, found.gl_pathc)) {
    paths.push_back(pattern.is_absolute() || is_in_home ? match : match.lexically_relative(base));
  }
  return paths;
}

bool names_a_path(const std::string& key, const std::string& value) {
  if (key == "view") return value != "crop" && value != "full" && value != "same";
  return key == "calibration" || key == "map" || key == "list" || key == "image-folder" || key == "mask-folder";
}

BatchGroup read_manifest_group(const YAML::Node& node, BatchGroup group, const ApplyOptions& apply) {
  GeometrySettings& geometry = group.settings.geometry;
  std::vector<std::string> words;
  for (const auto& [key, value] : manifest_entries(node)) {
    std::vector<std::string> values = manifest_values(key, value);
    if (key == "input" || key == "inputs") {
      for (const std::string& input : values) {
        std::ranges::move(expand_wildcards(group.base, input), std::back_inserter(group.inputs));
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
  std::vector<BatchGroup> groups;
  for (const YAML::Node& node : root["groups"]) {
    groups.push_back(naming_errors(fmt::format("the group at line {}", node.Mark().line + 1),
                                   [&] { return read_manifest_group(node, defaults, apply); }));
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
    try {
      std::vector<YAML::Node> documents = YAML::LoadAll(text);
      while (!documents.empty() && documents.back().IsNull()) documents.pop_back();
      if (documents.size() > 1) throw UsageError("has several YAML documents; put all groups into one");
      return read_manifest_groups(documents.empty() ? YAML::Node() : documents.front(), blank, apply);
    } catch (const YAML::Exception& error) {
      throw UsageError(fmt::format("line {}: {}{}", error.mark.line + 1, printable(error.msg, 120),
                                   text.find("\n\t") != text.npos ? "; indent with spaces, not tabs" : ""));
    }
  });
}

}  // namespace undistort
