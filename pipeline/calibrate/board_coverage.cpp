#include "pipeline/calibrate/board_coverage.h"

#include <spdlog/fmt/fmt.h>

#include "warp/lens/camera.h"

namespace undistort {
namespace {

// Light fills a disc in the middle, which reaches about to the nearer sides, and nothing beyond it.
std::optional<double> find_image_circle(const Footage& footage) {
  if (footage.brightest.empty()) return std::nullopt;
  double darkest = 0;
  double lightest = 0;
  cv::minMaxLoc(footage.brightest, &darkest, &lightest);
  if (darkest > 32) return std::nullopt;
  std::vector<cv::Point> lit;
  cv::findNonZero(footage.brightest > darkest + 0.08 * (lightest - darkest), lit);
  if (lit.empty()) return std::nullopt;

  const Size size = size_of(footage.brightest);
  cv::Point2f middle;
  float radius = 0;
  cv::minEnclosingCircle(lit, middle, radius);
  cv::Mat disc = cv::Mat::zeros(footage.brightest.size(), CV_8U);
  cv::circle(disc, middle, cvRound(radius), 1, cv::FILLED);
  const bool is_circle = std::ssize(lit) > 0.9 * cv::countNonZero(disc) &&
                         radius > 0.4 * std::min(size.width, size.height) && radius < 0.95 * norm(frame_center(size));
  return is_circle ? std::optional(1.0 * radius * footage.size.width / size.width) : std::nullopt;
}

}  // namespace

BoardCoverage::BoardCoverage(const Footage& footage, const Sightings& views)
    : footage_(footage), image_circle_(find_image_circle(footage)) {
  const Vec2 middle = frame_center(footage.size);
  const double radius = image_circle_.value_or(norm(middle));
  // A circle's diagonals are the frame's only where the frame cuts it.
  const double height = std::min(middle.y, radius / std::numbers::sqrt2);
  const Vec2 diagonal = image_circle_ ? Vec2{std::sqrt(radius * radius - height * height), height} : middle;
  for (const Sighting& view : views) points_.insert(points_.end(), view.pixels.begin(), view.pixels.end());
  for (const cv::Point2f point : points_) {
    const Vec2 out = from_cv(point) - middle;
    double& reach = reach_[(out.x > 0 ? 1 : 0) + (out.y > 0 ? 2 : 0)];
    reach = std::max(reach, dot({std::abs(out.x), std::abs(out.y)}, diagonal) / dot(diagonal, diagonal));
  }
}

std::string BoardCoverage::corners_short_of(double share) const {
  constexpr std::array<std::string_view, 4> names{"top left", "top right", "bottom left", "bottom right"};
  std::vector<std::string_view> bare;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (reach_[i] < share) bare.push_back(names[i]);
  }
  if (bare.empty()) return "";
  if (bare.size() == names.size()) return "all four corners";
  if (bare.size() == 1) return fmt::format("the {} corner", bare[0]);
  return fmt::format("the {} and {} corners", fmt::join(bare.begin(), bare.end() - 1, ", "), bare.back());
}

std::string BoardCoverage::text() const {
  // A character is twice as high as wide, and each cell has two.
  const Size size = footage_.size;
  const double scale = 20.0 / std::max(size.width, size.height);
  cv::Mat_<int> counts(std::max(1, cvRound(size.height * scale)), std::max(1, cvRound(size.width * scale)), 0);
  for (const cv::Point2f point : points_) {
    ++counts(static_cast<int>(point.y * counts.rows / size.height),
             static_cast<int>(point.x * counts.cols / size.width));
  }
  const std::string edge = fmt::format("  +{:-<{}}+\n", "", 2 * counts.cols);
  std::string lines = edge;
  for (int y = 0; y < counts.rows; ++y) {
    std::string cells;
    for (const int count : counts.row(y)) cells.append(2, count == 0 ? ' ' : count < 4 ? '.' : '#');
    lines += fmt::format("  |{}|\n", cells);
  }
  return lines + edge;
}

cv::Mat BoardCoverage::picture() const {
  const double scale = 960.0 / std::max(footage_.size.width, footage_.size.height);
  cv::Mat drawing(cvCeil(footage_.size.height * scale), cvCeil(footage_.size.width * scale), CV_8UC3,
                  cv::Scalar::all(255));
  if (image_circle_) {
    cv::circle(drawing, cv::Point(drawing.size() / 2), cvRound(*image_circle_ * scale), cv::Scalar::all(160), 1,
               cv::LINE_AA);
  }
  for (const cv::Point2f point : points_) cv::circle(drawing, point * scale, 2, {30, 80, 190}, cv::FILLED, cv::LINE_AA);
  cv::rectangle(drawing, {{}, drawing.size()}, cv::Scalar::all(0));
  return drawing;
}

}  // namespace undistort
