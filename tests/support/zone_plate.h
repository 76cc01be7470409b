#pragma once

#include "tests/support/frames.h"
#include "tests/support/mappings.h"

namespace undistort::test {

// Rings that grow finer outwards, to half a cycle a pixel in the corners, and the view that shrinks them three times.
struct ZonePlate {
  static constexpr int factor = 3;
  static constexpr Size size{768, 768};
  static constexpr Size shrunk{size.width / factor, size.height / factor};

  static double level(double x, double y) {
    const double r = std::hypot(x - (size.width - 1) / 2.0, y - (size.height - 1) / 2.0);
    return 127.5 + 110 * std::cos(std::numbers::pi * r * r / std::hypot(size.width, size.height));
  }

  // The mean of 12 x 12 exact values over one pixel of the shrunk picture.
  static double supersampled(int x, int y) {
    constexpr int count = 12;
    const auto place = [](int pixel, int k) { return (pixel + (k + 0.5) / count) * factor - 0.5; };
    double sum = 0;
    for (int j = 0; j < count; ++j) {
      for (int i = 0; i < count; ++i) sum += level(place(x, i), place(y, j));
    }
    return sum / (count * count);
  }

  static Frame picture() {
    Frame frame = make_frame(format_of("gray", size));
    paint(frame.view, [](int, int x, int y) { return level(x, y); });
    return frame;
  }

  static Frame reference() {
    Frame frame = make_frame(format_of("gray", shrunk));
    paint(frame.view, [](int, int x, int y) { return supersampled(x, y); });
    return frame;
  }

  static MappingPtr view() { return scaling(size, shrunk); }
};

}  // namespace undistort::test
