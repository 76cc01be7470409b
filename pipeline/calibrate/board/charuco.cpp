#include "pipeline/calibrate/board/charuco.h"

#include "pipeline/calibrate/statistics.h"

namespace undistort {
namespace {

// Each holds the smaller ones of its kind.
constexpr std::array<int, 6> dictionaries{cv::aruco::DICT_4X4_1000,       cv::aruco::DICT_5X5_1000,
                                          cv::aruco::DICT_6X6_1000,       cv::aruco::DICT_7X7_1000,
                                          cv::aruco::DICT_ARUCO_ORIGINAL, cv::aruco::DICT_APRILTAG_36h11};
constexpr std::size_t fewest_neighbours = 6;

// A marker spans -0.5 to 0.5 each way.
const std::vector<cv::Point2f>& marker_outline() {
  static const std::vector<cv::Point2f> outline{{-0.5, -0.5}, {0.5, -0.5}, {0.5, 0.5}, {-0.5, 0.5}};
  return outline;
}

// Two markers whose squares meet at a corner.
struct Neighbours {
  std::array<std::size_t, 2> markers;
  cv::Point2d step;  // From the first to the second, in markers' widths.

  cv::Point direction() const { return {step.x > 0 ? 1 : -1, 1}; }
};

std::vector<Neighbours> neighbours_among(const Markers& markers) {
  std::vector<cv::Matx33d> frames;
  std::vector<cv::Point2f> centers;
  for (const std::vector<cv::Point2f>& outline : markers.corners) {
    const cv::Matx33d frame = cv::getPerspectiveTransform(marker_outline(), outline);
    centers.push_back(transformed(frame, {}));
    // Perspective is too uncertain to be carried beyond so small a square.
    const cv::Point2f across = (outline[1] + outline[2] - outline[0] - outline[3]) / 2;
    const cv::Point2f down = (outline[2] + outline[3] - outline[0] - outline[1]) / 2;
    frames.push_back(
        cv::Matx33d(across.x, down.x, centers.back().x, across.y, down.y, centers.back().y, 0, 0, 1).inv());
  }
  std::vector<Neighbours> found;
  for (std::size_t a = 0; a < frames.size(); ++a) {
    for (std::size_t b = 0; b < frames.size(); ++b) {
      const cv::Point2d step = (transformed(frames[a], centers[b]) - transformed(frames[b], centers[a])) / 2;
      if (step.y > 1 && step.y < 4.5 && std::abs(std::abs(step.x) / step.y - 1) < 0.25) found.push_back({{a, b}, step});
    }
  }
  // The others are two or more squares apart.
  std::vector<double> steps;
  steps.reserve(found.size());
  for (const Neighbours& pair : found) steps.push_back(pair.step.y);
  std::erase_if(found,
                [longest = 1.5 * quantile(steps, 0.15)](const Neighbours& pair) { return pair.step.y > longest; });
  return found;
}

struct Reading {
  Size squares;
  std::vector<cv::Point> places;
  std::vector<Neighbours> agreeing;
};

Reading best_reading(const Markers& markers, const std::vector<Neighbours>& neighbours, Size squares) {
  const Size swapped{squares.height, squares.width};
  Reading best;
  for (const MarkerLayout& layout : {MarkerLayout{squares}, {squares, true}, {swapped}, {swapped, true}}) {
    Reading reading{layout.squares, layout.places()};
    for (const Neighbours& pair : neighbours) {
      const int upper = markers.ids[pair.markers[0]];
      const int lower = markers.ids[pair.markers[1]];
      if (std::max(upper, lower) >= std::ssize(reading.places)) continue;
      if (reading.places[lower] - reading.places[upper] == pair.direction()) reading.agreeing.push_back(pair);
    }
    if (reading.agreeing.size() > best.agreeing.size()) best = std::move(reading);
  }
  return best;
}

Sighting corners_of(const Markers& markers, const Reading& reading, const Reduced& picture) {
  std::vector<double> pitches;
  for (const Neighbours& pair : reading.agreeing) pitches.push_back((std::abs(pair.step.x) + pair.step.y) / 2);
  const double marker_side = 1 / median(pitches);
  const double clearance = 0.85 * (1 - marker_side) / 2;

  std::vector<RoughCorner> corners;
  for (const Neighbours& pair : reading.agreeing) {
    const cv::Point upper = reading.places[markers.ids[pair.markers[0]]];
    const cv::Point2f place = upper + cv::Point(std::min(pair.direction().x, 0), 0);
    std::vector<cv::Point2f> near;
    std::vector<cv::Point2f> pixels;
    for (int k = 0; k < 8; ++k) {
      near.push_back(place + cv::Point2f(pair.direction()) * (k < 4 ? -0.5 : 0.5) +
                     marker_outline()[k % 4] * marker_side);
      pixels.push_back(picture.enlarged(markers.corners[pair.markers[k / 4]][k % 4]));
    }
    if (const auto corner = predict_corner(place, near, pixels, clearance)) corners.push_back(*corner);
  }
  Sighting found = refine_corners(picture.whole, corners);
  std::vector<RoughCorner> all;
  for (int y = 0; y < reading.squares.height - 1; ++y) {
    for (int x = 0; x < reading.squares.width - 1; ++x)
      all.push_back({.place = cv::Point2f(x, y), .clearance = clearance});
  }
  add_outer_corners(picture.whole, all, 3.2, found);
  return found;
}

}  // namespace

std::vector<cv::Point> MarkerLayout::places() const {
  std::vector<cv::Point> white;
  for (int y = 0; y < squares.height; ++y) {
    for (int x = (y + (begins_white ? 0 : 1)) % 2; x < squares.width; x += 2) white.emplace_back(x, y);
  }
  return white;
}

Sighting CharucoFinder::find(const Reduced& picture, bool is_thorough) const {
  const int known = known_dictionary_;
  const int only = known >= 0 || is_thorough ? known : dictionaries[searches_++ % dictionaries.size()];
  for (const int dictionary : dictionaries) {
    if (only >= 0 && only != dictionary) continue;
    const Markers markers = detect_markers(picture.gray, dictionary);
    const std::vector<Neighbours> neighbours = neighbours_among(markers);
    if (neighbours.size() < fewest_neighbours) continue;
    const Reading reading = best_reading(markers, neighbours, squares_);
    if (reading.agreeing.size() < 0.8 * neighbours.size()) {
      has_seen_other_board_ = true;
      continue;
    }
    known_dictionary_ = dictionary;
    return corners_of(markers, reading, picture);
  }
  return {};
}

}  // namespace undistort
