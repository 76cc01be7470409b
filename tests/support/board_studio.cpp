#include "tests/support/board_studio.h"

#include <spdlog/fmt/fmt.h>

#include <fstream>

#include "pipeline/calibrate/opencv.h"
#include "warp/thread_pool.h"

namespace undistort::test {
namespace {

constexpr double widest_lit_angle = radians(95);
constexpr int ink_pixels_per_square = 96;

Camera lens_on(Size size, LensSpec spec, double focal) {
  const Vec2 middle = frame_center(size) + Vec2{0.006, -0.004} * size.width;
  return {std::move(spec), camera_matrix(focal, 1.002 * focal, middle.x, middle.y), size};
}

Vec2 seen_at(const Camera& camera, const Pose& pose, double x, double y) {
  return camera.project(pose.rotation * Vec3{x, y, 0} + pose.translation);
}

}  // namespace

Camera narrow_lens(Size size) { return lens_on(size, {"radtan", {0.06, -0.1, 0.0005, 0.0003}}, 0.9 * size.width); }
Camera wide_lens(Size size) {
  return lens_on(size, {"radtan", {-0.26, 0.085, 0.0012, -0.0008, -0.0095}}, 0.5 * size.width);
}
Camera fisheye_lens(Size size) { return lens_on(size, {"fisheye", {-0.02, 0.012, -0.004, 0.0006}}, 0.39 * size.width); }
Camera circular_lens(Size size) { return lens_on(size, {"fisheye", {-0.035, 0.001}}, 0.33 * size.height); }

cv::Mat board_ink(Size corners, int dictionary, double marker_side, bool begins_white) {
  constexpr int side = ink_pixels_per_square;
  cv::Mat ink = cv::Mat::zeros(side * (corners.height + 1), side * (corners.width + 1), CV_8U);
  const int margin = cvRound(side * (1 - marker_side) / 2);
  for (int y = 0, id = 0; y <= corners.height; ++y) {
    for (int x = 0; x <= corners.width; ++x) {
      if (((x + y) % 2 == 0) != begins_white) continue;
      cv::Mat square = ink(cv::Rect(side * x, side * y, side, side)).setTo(255);
      cv::Mat inner = square(cv::Rect(margin, margin, side - 2 * margin, side - 2 * margin));
      if (dictionary >= 0) cv::resize(marker_image(dictionary, id++), inner, inner.size(), 0, 0, cv::INTER_NEAREST);
    }
  }
  return ink;
}

cv::Mat aprilgrid_ink(Size tags, double gap) {
  // Drawn larger, so that a tag's tenths and its gap are whole pixels.
  constexpr int side = 200;
  const int space = cvRound(gap * side);
  const cv::Size grid = to_cv(tags) * (side + space) + cv::Size(space, space);
  const cv::Size sheet(cvCeil(1.0 * grid.width / side), cvCeil(1.0 * grid.height / side));
  cv::Mat ink(sheet * side, CV_8U, cv::Scalar(255));
  const cv::Point origin((ink.cols - grid.width) / 2, (ink.rows - grid.height) / 2);
  for (int y = 0; y <= tags.height; ++y) {
    for (int x = 0; x <= tags.width; ++x) {
      const cv::Point place = origin + cv::Point(x, y) * (side + space);
      ink(cv::Rect(place, cv::Size(space, space))).setTo(0);
      if (x == tags.width || y == tags.height) continue;
      cv::Mat tag = ink(cv::Rect(place + cv::Point(space, space), cv::Size(side, side))).setTo(0);
      cv::Mat inner = tag(cv::Rect(side / 10, side / 10, 8 * side / 10, 8 * side / 10));
      const int id = (tags.height - 1 - y) * tags.width + x;
      cv::resize(marker_image(cv::aruco::DICT_APRILTAG_36h11, id), inner, inner.size(), 0, 0, cv::INTER_NEAREST);
      cv::flip(inner, inner, -1);
    }
  }
  cv::resize(ink, ink, sheet * ink_pixels_per_square, 0, 0, cv::INTER_AREA);
  return ink;
}

cv::Mat circles_ink(Size circles, bool is_asymmetric, double radius) {
  constexpr int side = ink_pixels_per_square;
  const int stride = is_asymmetric ? 2 : 1;
  cv::Mat_<std::uint8_t> circle(2 * side, 2 * side);
  circle.forEach([&](std::uint8_t& level, const int* at) {
    level = cv::saturate_cast<std::uint8_t>(255 *
                                            (std::hypot(at[0] + 0.5 - side, at[1] + 0.5 - side) - radius * side + 0.5));
  });
  cv::Mat ink(side * (circles.height + 1), side * (stride * circles.width + 1), CV_8U, cv::Scalar(255));
  for (int y = 0; y < circles.height; ++y) {
    for (int x = 0; x < circles.width; ++x) {
      cv::Mat around = ink(cv::Rect(cv::Point(stride * x + y % stride, y) * side, circle.size()));
      around = cv::min(around, circle);
    }
  }
  return ink;
}

Size corners_of_sheet(const cv::Mat& ink) {
  return {ink.cols / ink_pixels_per_square - 1, ink.rows / ink_pixels_per_square - 1};
}

BoardStudio::BoardStudio(Camera camera, Size corners, const cv::Mat& ink, int samples_across_pixel)
    : camera_(std::move(camera)),
      corners_(corners),
      paper_pixels_per_square_(ink.cols / (corners.width + 1.0)),
      rays_(to_cv(camera_.size()) * samples_across_pixel) {
  const int margin = cvRound(0.7 * paper_pixels_per_square_);
  cv::copyMakeBorder(ink, paper_, margin, margin, margin, margin, cv::BORDER_CONSTANT, 255);
  paper_.convertTo(paper_, CV_8U, 0.72, 30);
  cv::GaussianBlur(paper_, paper_, {}, paper_pixels_per_square_ / (40 * samples_across_pixel));

  cv::Mat clutter(18, 32, CV_8U);
  cv::RNG(1).fill(clutter, cv::RNG::UNIFORM, 60, 170);
  cv::resize(clutter, room_, rays_.size(), 0, 0, cv::INTER_NEAREST);
  ThreadPool().for_each(rays_.rows, [&](int y) {
    for (int x = 0; x < rays_.cols; ++x) {
      const Vec2 pixel = Vec2{x + 0.5, y + 0.5} * (1.0 / samples_across_pixel) - Vec2{0.5, 0.5};
      const Vec3 ray = camera_.unproject(pixel);
      const bool has_light = angle_between(ray, {0, 0, 1}) < widest_lit_angle;
      rays_(y, x) = has_light ? cv::Vec3f(ray.x, ray.y, ray.z) : cv::Vec3f();
      if (!has_light) room_.at<std::uint8_t>(y, x) = 6;
    }
  });
}

bool BoardStudio::is_lit(Vec2 pixel) const {
  return is_inside(pixel, camera_.size()) && angle_between(camera_.unproject(pixel), {0, 0, 1}) < widest_lit_angle;
}

Pose BoardStudio::pose_at(Vec2 pixel, double width_share, Vec3 turn) const {
  const Vec3 ray = normalized(camera_.unproject(pixel));
  const Vec3 axis = cross({0, 0, 1}, ray);
  const Mat3 facing = rotation_about(axis * (angle_between(ray, {0, 0, 1}) / std::max(norm(axis), 1e-9)));
  const double distance = camera_.focal_length().x * (corners_.width + 1) / (width_share * camera_.size().width);
  return {facing * rotation_about(turn), ray * distance};
}

bool BoardStudio::shows(const Pose& pose, double margin) const {
  const Vec2 half{(corners_.width - 1) / 2.0 + margin, (corners_.height - 1) / 2.0 + margin};
  for (const double x : {-half.x, 0.0, half.x}) {
    for (const double y : {-half.y, 0.0, half.y}) {
      if (!is_lit(seen_at(camera_, pose, x, y))) return false;
    }
  }
  return true;
}

std::vector<Pose> BoardStudio::tour(int count, double margin, double reach, double tilt) const {
  const Vec2 middle = frame_center(camera_.size());
  std::vector<Pose> poses;
  for (int i = 0; i < count; ++i) {
    const double t = 2 * std::numbers::pi * i / count;
    // Twice round, the second time swinging through the middle.
    const double swing = t < std::numbers::pi ? 1 : std::pow(std::cos(2 * t), 2);
    const Vec2 heading{std::clamp(1.6 * std::cos(2 * t), -1.0, 1.0), std::clamp(1.6 * std::sin(2 * t), -1.0, 1.0)};
    const Vec3 turn = Vec3{std::sin(5 * t), std::cos(7 * t), 0.4 * std::sin(3 * t)} * tilt;
    const double share =
        std::min(1.0, 0.7 * camera_.size().height / camera_.size().width + 0.5) * (0.36 - 0.09 * swing);
    for (int step = 200; step >= 0; --step) {
      const Vec2 pixel = middle + Vec2{heading.x * middle.x, heading.y * middle.y} * (reach * swing * step / 200);
      if (!is_lit(pixel)) continue;
      const Pose pose = pose_at(pixel, share, turn);
      if (!shows(pose, margin) && step > 0) continue;
      poses.push_back(pose);
      break;
    }
  }
  return poses;
}

cv::Mat BoardStudio::shoot(const Pose& camera_from_board) const {
  const Mat3 axes = transposed(camera_from_board.rotation);
  const Mat3 board_from_ray = inverse(transposed({axes.x, axes.y, camera_from_board.translation}));
  const Mat3 paper_from_board{{paper_pixels_per_square_, 0, (paper_.cols - 1) / 2.0},
                              {0, paper_pixels_per_square_, (paper_.rows - 1) / 2.0}};
  const cv::Matx33f paper_from_ray = to_cv(paper_from_board * board_from_ray);
  cv::Mat_<cv::Vec2f> map(rays_.size());
  for (int y = 0; y < map.rows; ++y) {
    const cv::Vec3f* ray = rays_[y];
    for (cv::Vec2f* place = map[y]; place != map[y] + map.cols; ++place, ++ray) {
      const cv::Matx33f& m = paper_from_ray;
      const float* r = ray->val;
      const float w = m.val[6] * r[0] + m.val[7] * r[1] + m.val[8] * r[2];
      place->val[0] = w > 1e-3F ? (m.val[0] * r[0] + m.val[1] * r[1] + m.val[2] * r[2]) / w : -9;
      place->val[1] = w > 1e-3F ? (m.val[3] * r[0] + m.val[4] * r[1] + m.val[5] * r[2]) / w : -9;
    }
  }
  cv::Mat picture = room_.clone();
  cv::remap(paper_, picture, map, cv::noArray(), cv::INTER_LINEAR, cv::BORDER_TRANSPARENT);
  cv::resize(picture, picture, to_cv(camera_.size()), 0, 0, cv::INTER_AREA);
  cv::GaussianBlur(picture, picture, {5, 5}, 0.6);
  cv::Mat noise(picture.size(), CV_8S);
  cv::RNG(static_cast<std::uint64_t>(1e6 * norm(camera_from_board.translation))).fill(noise, cv::RNG::UNIFORM, -3, 4);
  cv::add(picture, noise, picture, cv::noArray(), CV_8U);
  return picture;
}

void BoardStudio::photograph(const std::vector<Pose>& poses, const std::filesystem::path& folder) const {
  std::filesystem::create_directories(folder);
  ThreadPool().for_each(static_cast<int>(poses.size()),
                        [&](int i) { save_gray(shoot(poses[i]), folder / fmt::format("{:02}.pgm", i)); });
}

std::vector<Vec2> BoardStudio::corners_seen(const std::vector<Pose>& poses) const {
  std::vector<Vec2> points;
  for (const Pose& pose : poses) {
    for (int i = 0; i < corners_.width * corners_.height; ++i) {
      const auto [row, column] = std::div(i, corners_.width);
      const Vec2 pixel = seen_at(camera_, pose, column - (corners_.width - 1) / 2.0, row - (corners_.height - 1) / 2.0);
      if (is_lit(pixel)) points.push_back(pixel);
    }
  }
  return points;
}

void save_gray(const cv::Mat& gray, const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  file << fmt::format("P5\n{} {}\n255\n", gray.cols, gray.rows);
  for (int y = 0; y < gray.rows; ++y) file.write(gray.ptr<char>(y), gray.cols);
}

std::vector<Vec2> whole_frame(Size size) {
  std::vector<Vec2> points;
  for (int y = 0; y <= 8; ++y) {
    for (int x = 0; x <= 8; ++x) points.push_back({(size.width - 1) * x / 8.0, (size.height - 1) * y / 8.0});
  }
  return points;
}

double worst_misplacement(const Camera& found, const Camera& truth, const std::vector<Vec2>& points) {
  cv::Matx33d products;
  for (const Vec2 point : points) {
    const Vec3 a = normalized(found.unproject(point));
    const Vec3 b = normalized(truth.unproject(point));
    if (!is_finite(a)) return HUGE_VAL;
    products += cv::Vec3d(a.x, a.y, a.z) * cv::Vec3d(b.x, b.y, b.z).t();
  }
  const cv::SVD parts(products);
  const cv::Matx33d r = cv::Mat(parts.u * parts.vt);
  const Mat3 turn{{r(0, 0), r(0, 1), r(0, 2)}, {r(1, 0), r(1, 1), r(1, 2)}, {r(2, 0), r(2, 1), r(2, 2)}};
  double worst = 0;
  for (const Vec2 point : points) {
    const double miss = norm(found.project(turn * truth.unproject(point)) - point);
    worst = std::isnan(miss) ? HUGE_VAL : std::max(worst, miss);
  }
  return worst;
}

}  // namespace undistort::test
