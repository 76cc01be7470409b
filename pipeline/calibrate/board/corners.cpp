#include "pipeline/calibrate/board/corners.h"

#include <functional>

#include "pipeline/calibrate/statistics.h"

namespace undistort {
namespace {

double level_at(const cv::Mat& gray, cv::Point2f p) {
  cv::Matx<float, 1, 1> level;
  cv::getRectSubPix(gray, {1, 1}, p, level, CV_32F);
  return level(0);
}

cv::Point2f unit(cv::Point2f v) { return v / cv::norm(v); }

// Opposite squares are alike, and neighbours are not.
bool is_crossing(const cv::Mat& gray, cv::Point2f at, const RoughCorner& corner) {
  const double step = 0.75 * corner.clearance;
  const cv::Point2f falling = (corner.across + corner.down) * step;
  const cv::Point2f rising = (corner.across - corner.down) * step;
  const double a = level_at(gray, at + falling);
  const double b = level_at(gray, at + rising);
  const double c = level_at(gray, at - falling);
  const double d = level_at(gray, at - rising);
  const double contrast = std::abs(a + c - b - d) / 2;
  if (corner.is_top_left_dark && *corner.is_top_left_dark != (a + c < b + d)) return false;
  return contrast > 4 && std::max(std::abs(a - c), std::abs(b - d)) < 0.6 * contrast;
}

// A crossing looks the same when it is turned half round, however blurred it is. cv::cornerSubPix stalls short of it
// once the blur is near the size of its window.
cv::Point2f center_of_symmetry(const cv::Mat& patch, cv::Point2f center, int reach) {
  const int last = 2 * reach + 2;
  cv::Mat_<float> window;
  for (int step = 0; step < 8; ++step) {
    cv::getRectSubPix(patch, {last + 1, last + 1}, center, window);
    const auto unlike = [&](int x, int y) { return window(y, x) - window(last - y, last - x); };
    const auto slope = [&](int x, int y) {
      return cv::Vec2d(window(y, x + 1) - window(y, x - 1), window(y + 1, x) - window(y - 1, x)) / 2;
    };
    cv::Matx22d normal;
    cv::Vec2d target;
    for (int y = 1; y < last; ++y) {
      for (int x = 1; x < last; ++x) {
        const double weight = std::max(0.0, 1 - std::pow(std::hypot(x - reach - 1, y - reach - 1) / (reach + 1), 2));
        const cv::Vec2d change = slope(x, y) - slope(last - x, last - y);
        normal += weight * change * change.t();
        target -= weight * change * unlike(x, y);
      }
    }
    const cv::Vec2d move = normal.solve(target, cv::DECOMP_LU);
    center += cv::Point2f(cv::Vec2f(move));
    if (!(cv::norm(move) > 0.002 && cv::norm(move) < reach)) break;
  }
  return center;
}

}  // namespace

double edge_width(const cv::Mat& gray, cv::Point2f on_edge, cv::Point2f over, int reach) {
  double steepest = 0;
  const double first = level_at(gray, on_edge - over * reach);
  double last = first;
  for (int step = 1 - reach; step <= reach; ++step) {
    const double level = level_at(gray, on_edge + over * step);
    steepest = std::max(steepest, std::abs(level - std::exchange(last, level)));
  }
  return std::abs(last - first) / std::max(steepest, 1.0);
}

cv::Point2f transformed(const cv::Matx33d& homography, cv::Point2d p) {
  const cv::Vec3d q = homography * cv::Vec3d(p.x, p.y, 1);
  return cv::Point2d(q[0] / q[2], q[1] / q[2]);
}

RoughCorner rough_corner(const cv::Matx33d& picture_from_board, cv::Point2f place, double clearance) {
  const auto at = [&](double x, double y) { return transformed(picture_from_board, {place.x + x, place.y + y}); };
  return {place, at(0, 0), at(0.5, 0) - at(-0.5, 0), at(0, 0.5) - at(0, -0.5), clearance};
}

std::optional<RoughCorner> predict_corner(cv::Point2f place, const std::vector<cv::Point2f>& places,
                                          const std::vector<cv::Point2f>& pixels, double clearance) {
  const cv::Mat fitted = cv::findHomography(places, pixels);
  return fitted.empty() ? std::nullopt : std::optional(rough_corner(fitted, place, clearance));
}

Sighting refine_corners(const cv::Mat& gray, const std::vector<RoughCorner>& corners) {
  const int widest = std::max(12, std::max(gray.cols, gray.rows) / 160);
  // For a window that the blur below leaves untouched by the frame's edge.
  const auto room_at = [&](cv::Point2f p) {
    return cvFloor(std::min({p.x, p.y, gray.cols - 1 - p.x, gray.rows - 1 - p.y})) - 4;
  };
  Sighting found;
  std::array<std::vector<double>, 2> widths;
  for (const RoughCorner& corner : corners) {
    const double narrowest =
        std::abs(corner.across.cross(corner.down)) / std::max(norm(corner.across), norm(corner.down));
    if (!(narrowest >= 4 && room_at(corner.pixel) >= 2)) continue;
    int reach = std::clamp(cvRound(corner.clearance * narrowest), 2, std::min(widest, room_at(corner.pixel)));

    // On edges as sharp as a pixel, the search would be drawn to the pixels' grid.
    const cv::Point middle = corner.pixel;
    const cv::Point margin(2 * reach + 4, 2 * reach + 4);
    const cv::Rect area = cv::Rect(middle - margin, middle + margin) & cv::Rect({}, gray.size());
    cv::Mat patch;
    gray(area).convertTo(patch, CV_32F);
    cv::GaussianBlur(patch, patch, {}, std::min(0.2 * reach, 1.2));
    std::vector<cv::Point2f> point{corner.pixel - cv::Point2f(area.tl())};
    cv::cornerSubPix(patch, point, {reach, reach}, {-1, -1},
                     {cv::TermCriteria::COUNT | cv::TermCriteria::EPS, 10, 0.05});
    const int tolerance = reach + 1;
    reach = std::min(reach, room_at(point[0] + cv::Point2f(area.tl())));
    if (reach < 2) continue;
    const cv::Point2f pixel = center_of_symmetry(patch, point[0], reach) + cv::Point2f(area.tl());
    if (!(cv::norm(pixel - corner.pixel) <= tolerance) || !is_crossing(gray, pixel, corner)) continue;

    found.on_board.emplace_back(corner.place.x, corner.place.y, 0);
    found.pixels.push_back(pixel);
    const double along = 0.75 * corner.clearance;
    widths[0].push_back(edge_width(gray, pixel + corner.down * along, unit({corner.down.y, -corner.down.x}), reach));
    widths[1].push_back(
        edge_width(gray, pixel + corner.across * along, unit({corner.across.y, -corner.across.x}), reach));
  }
  found.blur = std::max(median(widths[0]), median(widths[1]));
  return found;
}

void add_outer_corners(const cv::Mat& gray, const std::vector<RoughCorner>& all, double range, Sighting& found) {
  for (std::size_t before = 0; std::exchange(before, found.size()) < found.size();) {
    std::vector<RoughCorner> next;
    for (const RoughCorner& wanted : all) {
      const cv::Point3f point(wanted.place);
      if (std::ranges::any_of(found.on_board, std::bind_front(is_same_place, point))) continue;
      const Sighting around = found.where([&](std::size_t k) { return cv::norm(found.on_board[k] - point) < range; });
      if (!around.is_usable()) continue;
      std::vector<cv::Point2f> places;
      for (const cv::Point3f known : around.on_board) places.emplace_back(known.x, known.y);
      const std::optional<RoughCorner> corner = predict_corner(wanted.place, places, around.pixels, wanted.clearance);
      if (corner) next.emplace_back(*corner).is_top_left_dark = wanted.is_top_left_dark;
    }
    const Sighting more = refine_corners(gray, next);
    found.on_board.insert(found.on_board.end(), more.on_board.begin(), more.on_board.end());
    found.pixels.insert(found.pixels.end(), more.pixels.begin(), more.pixels.end());
  }
}

Reduced::Reduced(const cv::Mat& picture, int longest_side) : whole(picture), gray(picture), scale(1, 1) {
  const double factor = 1.0 * longest_side / std::max(whole.cols, whole.rows);
  if (factor >= 1) return;
  cv::resize(whole, gray, cv::Size(cvCeil(whole.cols * factor), cvCeil(whole.rows * factor)), 0, 0, cv::INTER_AREA);
  scale = cv::Point2d(1.0 * whole.cols / gray.cols, 1.0 * whole.rows / gray.rows);
}

}  // namespace undistort
