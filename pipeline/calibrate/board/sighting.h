#pragma once

#include <optional>
#include <set>
#include <string>

#include "pipeline/calibrate/opencv.h"

namespace undistort {

// How a print differs from the drawing. It is the same from either end, as a chessboard may be counted.
struct BoardShape {
  cv::Point2d middle;
  double radius = 1;  // In squares, from the middle to the farther ends.
  cv::Vec4d terms{};  // As shares of the radius: its bow across and down, its twist, and its stretch across.

  cv::Point3f point_at(cv::Point3f on_board) const {
    const double x = (on_board.x - middle.x) / radius;
    const double y = (on_board.y - middle.y) / radius;
    const cv::Point3d shift(terms[3] * x / 2, -terms[3] * y / 2,
                            terms[0] * x * x + terms[1] * y * y + terms[2] * x * y);
    return on_board + cv::Point3f(shift * radius);
  }
};

// One place on a board, but for rounding.
inline bool is_same_place(cv::Point3f a, cv::Point3f b) { return cv::norm(a - b) < 0.001; }

// A board as one picture shows it.
struct Sighting {
  std::string name;
  std::int64_t moment = 0;            // The same for the two pictures of a pair.
  std::vector<cv::Point3f> on_board;  // Its corners or its circles' centres, in squares.
  std::vector<cv::Point2f> pixels;
  double blur = 0;  // The width of its edges, in pixels.
  BoardShape shape{};
  // The mean, in pixels. While it is not 0, the pixels are the centroids of circles, which lie beside their centres.
  double circle_area = 0;

  std::size_t size() const { return pixels.size(); }

  // Where its corners truly are.
  std::vector<cv::Point3f> points() const {
    std::vector<cv::Point3f> all;
    for (const cv::Point3f corner : on_board) all.push_back(shape.point_at(corner));
    return all;
  }

  // Whether it has enough corners, off any one line, to tell where the board is.
  bool is_usable() const {
    std::set<int> columns;
    std::set<int> rows;
    for (const cv::Point3f& corner : on_board) {
      columns.insert(cvRound(100 * corner.x));
      rows.insert(cvRound(100 * corner.y));
    }
    return size() >= 9 && columns.size() >= 3 && rows.size() >= 3;
  }

  // With the corners whose indices pass the test.
  template <class Test>
  Sighting where(Test passes) const {
    Sighting part{name, moment, {}, {}, blur, shape, circle_area};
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
