#include <algorithm>

#include "config/document/text.h"
#include "config/formats/readers.h"
#include "config/formats/values.h"

namespace undistort {

// The camera.txt of DSO and of TUM's data sets: a model's name, fx fy cx cy and its terms; then the size. The view that
// two more lines ask for is DSO's own, and is not used.
Cameras read_dso(std::string_view text) {
  std::string_view numbers = first_content_line(text, "#").substr(0, 1000);
  std::string_view rest = numbers;
  const std::string label = parse_number(take_piece(rest)) ? "" : simplified(take_piece(numbers));
  const std::size_t count = split(numbers).size();
  const bool is_known =
      label.empty() ? count == 5 || count == 8 : is_among(label, "pinhole fov radtan equidistant kannalabrandt");
  if (!is_known || count < 5 || !parse_number(split(numbers)[0])) return {};
  const std::vector<std::string_view> lines = content_lines(text, "#");
  if (lines.size() < 2 || split(lines[1]).size() != 2) return {};

  Field root;
  const Field& parameters = root.add("line 1", numbers);
  const bool has_four = is_among(label, "radtan equidistant kannalabrandt") || count == 8;
  const std::vector<double> v = parameters.numbers(has_four ? 8 : 5);
  CameraRecord camera{.size = read_size(root.add("line 2", lines[1]))};
  camera.lens = {label == "pinhole"                             ? "pinhole"
                 : !has_four                                    ? "fov"
                 : is_among(label, "equidistant kannalabrandt") ? "fisheye"
                                                                : "radtan",
                 {v.begin() + 4, v.end()}};
  Affine2 k = camera_matrix(v[0], v[1], v[2], v[3]);
  if (v[2] < 1 && v[3] < 1) k = from_shares(k, *camera.size);
  camera.matrix = checked_matrix(parameters, k);
  return {camera};
}

}  // namespace undistort
