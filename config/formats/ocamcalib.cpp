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

// OpenCalib keeps OCamCalib's inverse polynomial in cam_dist, and its affine matrix in cam_K.
Cameras read_opencalib_omni(const Field& root) {
  Cameras cameras;
  for (const Field* holder : root.holders_of("imgdistw")) {
    const Field* matrix = holder->find("camk");
    if (matrix == nullptr || matrix->count() != 9 || matrix->numbers()[4] != 1) continue;
    const std::vector<double> k = matrix->numbers();
    const Field& polynomial = holder->at("cam_dist");
    std::vector<double> terms = polynomial.numbers();
    if (terms.size() < 2 || terms.size() > 22) polynomial.fail("expected 2 to 22 coefficients");
    // Its angle is -90 degrees on the axis. Horner's scheme moves the polynomial's origin there.
    for (std::size_t done = 0; done + 1 < terms.size(); ++done) {
      for (std::size_t i = terms.size() - 1; i > done; --i) terms[i - 1] -= radians(90) * terms[i];
    }
    // The fit misses the principal point by a little, which a lens cannot.
    if (!(std::abs(terms[0]) < 0.5)) polynomial.fail("the polynomial does not put the axis at the principal point");
    CameraRecord& camera = cameras.emplace_back(CameraRecord{.size = find_size(*holder, Vec2{k[2], k[5]})});
    set_polynomial_lens(camera, polynomial, "radius_polynomial", std::span(terms).subspan(1),
                        {{{k[0], k[1]}, {k[3], 1}}, {k[2], k[5]}});
  }
  return cameras;
}

}  // namespace undistort
