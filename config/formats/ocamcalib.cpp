#include <array>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {

Cameras read_ocamcalib(std::string_view text) {
  // The first line is a count, and that many coefficients.
  const std::vector<std::string_view> first = split(first_content_line(text, "#").substr(0, 1000));
  if (first.size() < 3 || parse_number(first[0]) != static_cast<double>(first.size() - 1)) return {};

  constexpr std::array names{"direct polynomial", "inverse polynomial", "center", "affine parameters", "image size"};
  const std::vector<std::string_view> lines = content_lines(text, "#");
  Field root;
  for (std::size_t i = 0; i < std::min(names.size(), lines.size()); ++i) root.add(names[i], lines[i]);

  // The file puts rows before columns throughout.
  const std::vector<double> polynomial = root.at("direct polynomial").numbers(first.size());
  const std::vector<double> center = root.at("center").numbers(2);
  const std::vector<double> cde = root.at("affine parameters").numbers(3);
  const std::vector<double> size = root.at("image size").numbers(2);
  CameraRecord camera{.size = checked_size(root.at("image size"), size[1], size[0])};
  set_scaramuzza_lens(camera, root.at("direct polynomial"), std::span(polynomial).subspan(1),
                      {{{1, cde[2]}, {cde[1], cde[0]}}, {center[1], center[0]}});
  return {camera};
}

}  // namespace undistort
