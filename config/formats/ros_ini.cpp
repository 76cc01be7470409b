#include <cctype>

#include "config/document/text.h"
#include "config/formats/readers.h"

namespace undistort {

// Under each [section] come names, each followed by lines of numbers. [image] gives the size of the camera after it.
Cameras read_ros_ini(std::string_view text) {
  const std::string_view first = first_content_line(text, "#;");
  if (!first.starts_with('[') || (simplified(first) != "image" && simplified(first) != "externals")) return {};
  if (text.find("camera matrix") == std::string_view::npos && text.find('=') != std::string_view::npos)
    return {};  // TOML.

  Field root;
  Field* section = nullptr;
  const Field* image = nullptr;
  std::string_view name;
  std::string values;
  const auto finish_value = [&] {
    if (!name.empty()) section->add(name, values);
    name = {};
    values.clear();
  };
  for (const std::string_view line : content_lines(text, "#;")) {
    std::string_view rest = line;
    if (line.starts_with('[')) {
      finish_value();
      section = &root.add(take_piece(rest, "[]"));
      if (section->key() == "image") {
        image = section;
      } else if (image != nullptr) {
        for (const auto& side : image->children()) section->add_copy(side->name(), *side);
      }
    } else if (std::isalpha(static_cast<unsigned char>(line[0])) != 0 && !parse_number(take_piece(rest))) {
      finish_value();
      name = line.substr(0, line.find_first_of("0123456789+-"));
      values = line.substr(name.size());
    } else {
      values.append(" ").append(line);
    }
  }
  finish_value();
  return read_opencv(root);
}

}  // namespace undistort
