#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "config/document/parsers.h"
#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

// Events, rather than yaml-cpp's own tree, let the limits on depth and size stop the parse.
class YamlTreeBuilder final : public YAML::EventHandler {
 public:
  explicit YamlTreeBuilder(Field& root) : root_(root) {}

  void OnDocumentStart(const YAML::Mark&) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { OnScalar(mark, {}, anchor, {}); }

  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t anchor, const std::string& value) override {
    if (open_.empty()) return;
    if (open_.back().is_map && !key_) {
      key_ = value;
    } else {
      anchors_[anchor] = &open_.back().field->add(take_key(), value);
    }
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Field* target = anchors_[anchor];
    if (target == nullptr || open_.empty()) return OnNull(mark, 0);
    Field& holder = *open_.back().field;
    const std::string key = take_key();
    if (key == "<<") {
      if (open_.back().merged.size() == max_nesting) throw UsageError(too_many_message);
      open_.back().merged.push_back(target);
    } else {
      holder.add_copy(key, *target);
    }
  }

  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open(anchor, false);
  }
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t anchor, YAML::EmitterStyle::value) override {
    open(anchor, true);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Container {
    Field* field;
    bool is_map;
    YAML::anchor_t anchor;
    std::vector<const Field*> merged;  // Maps whose keys count where this one has none of its own.
  };

  std::string take_key() { return std::exchange(key_, std::nullopt).value_or(""); }

  void open(YAML::anchor_t anchor, bool is_map) {
    open_.push_back({open_.empty() ? &root_ : &open_.back().field->add(take_key()), is_map, anchor});
  }

  void close() {
    const Container& top = open_.back();
    for (const Field* defaults : top.merged) {
      std::vector<const Field*> missing;
      for (const auto& child : defaults->children()) {
        if (top.field->find(child->key()) == nullptr) missing.push_back(child.get());
      }
      for (const Field* child : missing) top.field->add_copy(child->name(), *child);
    }
    anchors_[top.anchor] = top.field;  // Only now, so that nothing can contain itself.
    open_.pop_back();
    key_.reset();
  }

  Field& root_;
  std::vector<Container> open_;
  std::optional<std::string> key_;
  std::map<YAML::anchor_t, const Field*> anchors_;
};

// OpenCV reads and writes what YAML forbids: `%YAML:1.0`, and no space after a key's colon. Line numbers are kept.
std::string standard_yaml(std::string_view text) {
  // yaml-cpp reads only a few megabytes a second.
  constexpr std::size_t max_megabytes = 8;
  std::string result;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.starts_with('%') || line.starts_with('#')) line = {};
    const std::size_t colon = line.find_first_of(":#!\"'[{");
    if (colon != std::string_view::npos && line[colon] == ':' && !line.substr(colon).starts_with("://")) {
      result.append(line.substr(0, colon)).append(": ");
      line.remove_prefix(colon + 1);
    }
    result.append(line).append("\n");
    if (result.size() > max_megabytes << 20) throw UsageError(too_many_message);
  }
  std::replace(result.begin(), result.end(), '\t', ' ');
  return result;
}

// yaml-cpp reads a whole bracketed list before it reports its start, so the tree's own limit could come late. This
// count includes strings and some comments, and therefore stops only what is far past the limit.
void refuse_runaway_brackets(std::string_view text) {
  int depth = 0;
  for (const char c : text) {
    depth = std::max(0, depth + (c == '[' || c == '{') - (c == ']' || c == '}'));
    if (depth > 100 * max_nesting) throw UsageError(too_deep_message);
  }
}

}  // namespace

void parse_yaml(std::string_view text, Field& root) {
  const std::string standard = standard_yaml(text);
  refuse_runaway_brackets(standard);
  limit_marks(standard, ",[{:?&", 500'000);
  std::istringstream stream(standard);
  try {
    YAML::Parser parser(stream);
    YamlTreeBuilder builder(root);
    parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    throw UsageError("line " + std::to_string(error.mark.line + 1) + ": " + printable(error.msg, 120) +
                     (text.find("\n\t") != std::string_view::npos ? "; indent with spaces, not tabs" : ""));
  }
}

}  // namespace undistort
