#pragma once

#include <set>
#include <string>

#include "pipeline/calibrate/opencv.h"

namespace undistort {

// A board as one picture shows it.
struct Sighting {
  std::string name;
  std::int64_t moment = 0;            // The same for the two pictures of a pair.
  std::vector<cv::Point3f> on_board;  // Its corners, in whole squares.
  std::vector<cv::Point2f> pixels;
  double blur = 0;  // The width of its edges, in pixels.

  std::size_t size() const { return pixels.size(); }

  // Whether it has enough corners, off any one line, to tell where the board is.
  bool is_usable() const {
    std::set<float> columns;
    std::set<float> rows;
    for (const cv::Point3f& corner : on_board) {
      columns.insert(corner.x);
      rows.insert(corner.y);
    }
    return size() >= 9 && columns.size() >= 3 && rows.size() >= 3;
  }

  // With the corners whose indices pass the test.
  template <class Test>
  Sighting where(Test passes) const {
    Sighting part{name, moment, {}, {}, blur};
    for (std::size_t i = 0; i < size(); ++i) {
      if (!passes(i)) continue;
      part.on_board.push_back(on_board[i]);
      part.pixels.push_back(pixels[i]);
    }
    return part;
  }
};

using Sightings = std::vector<Sighting>;

}  // namespace undistort
