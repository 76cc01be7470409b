#include <algorithm>
#include <pugixml.hpp>

#include "config/document/parsers.h"
#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

void add_xml_content(const pugi::xml_node& node, Field& field) {
  for (const pugi::xml_attribute& attribute : node.attributes()) {
    if (std::string_view(attribute.name()) != "type_id") field.add(attribute.name(), attribute.value());
  }
  std::string text;
  for (const pugi::xml_node& child : node.children()) {
    if (child.type() == pugi::node_element) {
      // OpenCV calls list items `_`.
      add_xml_content(child, field.add(std::string_view(child.name()) == "_" ? "" : child.name()));
    } else {
      text.append(text.empty() ? "" : " ").append(child.value());
    }
  }
  std::erase(text, '"');
  field.set_text(text);
}

}  // namespace

void parse_xml(std::string_view text, Field& root) {
  limit_marks(text, "<=", 4'000'000);
  pugi::xml_document document;
  const pugi::xml_parse_result result = document.load_buffer(
      text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
  if (!result) {
    const std::string_view before = text.substr(0, result.offset);
    throw UsageError("line " + std::to_string(std::count(before.begin(), before.end(), '\n') + 1) + ": " +
                     result.description());
  }
  root.add(xml_root_key, document.document_element().name());
  add_xml_content(document.document_element(), root);
}

}  // namespace undistort
