// Maps and points, beside OpenCV. The argument is the number of threads.

#include <benchmark/benchmark.h>

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>
#include <random>
#include <sstream>

#include "config/points.h"
#include "tests/support/lenses.h"
#include "warp/map/tile_map.h"
#include "warp/view/camera_mapping.h"
#include "warp/view/fit_view.h"

namespace undistort {
namespace {

constexpr Size frame{3072, 2048};
constexpr double focal = 2000;
constexpr Affine2 matrix = camera_matrix(focal, focal, 1550, 1010);
const cv::Matx33d opencv_matrix(focal, 0, matrix.offset.x, 0, focal, matrix.offset.y, 0, 0, 1);

const LensSpec radtan5{"radtan", {-0.28, 0.09, 0.001, -0.0005, -0.014}};  // Folds near the corners.
const LensSpec radtan8_with_pole{
    "radtan", {2.99721646, -6.09288263, 0.00057, -0.00005, -1.26187623, 3.53409386, -4.27079391, -5.30235195}};
const LensSpec radtan14{
    "radtan", {0.48, 0.03, 0.001, -0.0005, 0.0001, 0.77, 0.1, 0.001, 0.002, -0.001, 0.001, 0.0005, 0.01, -0.02}};
const LensSpec fisheye{"fisheye", {-0.04, 0.01, -0.003, 0.0002}};

// With as many knots as real ones have.
LensSpec spline() {
  LensSpec lens{"splined", {3, 30, 20, 120}};
  for (int i = 0; i < 2 * 30 * 20; ++i) lens.coefficients.push_back(0.0005 * std::sin(1.7 * i));
  return lens;
}

Eye fitted(const LensSpec& lens, Framing framing) {
  return fit_view(std::vector<Stance>{{Camera(lens, matrix, frame)}}, {.framing = framing})[0];
}

// From the numbers to the map: the lens's domain, the view and the tiles.
template <Framing framing>
void our_map(benchmark::State& state, const LensSpec& lens) {
  ThreadPool pool(static_cast<int>(state.range(0)));
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(build_tile_map(CameraMapping(fitted(lens, framing)), /*antialias=*/true, pool));
  }
}

// With the view given, and the memory already there.
void opencv_map(benchmark::State& state, const LensSpec& lens) {
  cv::setNumThreads(static_cast<int>(state.range(0)));
  const cv::Size size(frame.width, frame.height);
  cv::Mat x(size, CV_32F, cv::Scalar(0));
  cv::Mat y = x.clone();
  while (state.KeepRunning()) {
    if (lens.model == "fisheye") {
      cv::fisheye::initUndistortRectifyMap(opencv_matrix, lens.coefficients, cv::Matx33d::eye(), opencv_matrix, size,
                                           CV_32F, x, y);
    } else {
      cv::initUndistortRectifyMap(opencv_matrix, lens.coefficients, cv::noArray(), opencv_matrix, size, CV_32F, x, y);
    }
  }
}

std::vector<Vec2> million_points() {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> share;
  std::vector<Vec2> points(1'000'000);
  for (Vec2& point : points) point = {share(random) * (frame.width - 1), share(random) * (frame.height - 1)};
  return points;
}

// In source pixels; infinite if a point had no answer.
double largest_error(const LensSpec& lens, const std::vector<Vec2>& sources, const std::vector<Vec2>& outputs) {
  const Eye eye = fitted(lens, Framing::same);
  double largest = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const double error = norm(eye.source_from_output(outputs[i]) - sources[i]);
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

void our_points(benchmark::State& state, const LensSpec& lens) {
  ThreadPool pool(static_cast<int>(state.range(0)));
  const std::vector<Vec2> sources = million_points();
  std::vector<Vec2> points;
  while (state.KeepRunning()) {
    points = sources;
    map_points(reversed(fitted(lens, Framing::same)), points, pool);
  }
  state.counters["error_px"] = largest_error(lens, sources, points);
}

// As the command does it, parsing and printing included.
void our_point_lines(benchmark::State& state, const LensSpec& lens) {
  ThreadPool pool(static_cast<int>(state.range(0)));
  std::stringstream input;
  std::ostringstream output;
  for (const Vec2 point : million_points()) input << std::to_string(point.x) << ' ' << std::to_string(point.y) << '\n';
  while (state.KeepRunning()) {
    input.clear();
    input.seekg(0);
    output.seekp(0);
    map_point_lines(reversed(fitted(lens, Framing::same)), input, output, pool);
  }
}

// It iterates until each point is within 1e-6 px, and has no threads.
void opencv_points(benchmark::State& state, const LensSpec& lens) {
  const std::vector<Vec2> sources = million_points();
  std::vector<Vec2> points(sources.size());
  const cv::Mat input = cv::Mat(static_cast<int>(sources.size()), 1, CV_64FC2, const_cast<Vec2*>(sources.data()));
  const cv::Mat output(input.size(), input.type(), points.data());
  const cv::TermCriteria accuracy(cv::TermCriteria::COUNT | cv::TermCriteria::EPS, 1000, 1e-6);
  while (state.KeepRunning()) {
    cv::undistortPoints(input, output, opencv_matrix, lens.coefficients, cv::noArray(), opencv_matrix, accuracy);
  }
  state.counters["error_px"] = largest_error(lens, sources, points);
}

void add(const std::string& name, void (*run)(benchmark::State&, const LensSpec&), const LensSpec& lens,
         bool has_threads = true) {
  const std::string terms = lens.model == "radtan" ? std::to_string(lens.coefficients.size()) : "";
  auto* entry = benchmark::RegisterBenchmark((name + "/" + lens.model + terms).c_str(), run, lens);
  entry->Unit(benchmark::kMillisecond)->UseRealTime()->Arg(1);
  if (has_threads && available_cores() > 1) entry->Arg(available_cores());
}

void add_all() {
  for (const LensSpec& lens : {radtan5, radtan8_with_pole, radtan14, fisheye}) {
    add("map/opencv", opencv_map, lens);
    add("map/crop", our_map<Framing::crop>, lens);
    add("map/full", our_map<Framing::full>, lens);
  }
  for (const LensSpec& lens : test::lens_of_each_model()) {
    if (lens.coefficients.empty() || lens.model == "radtan" || lens.model == "fisheye") continue;
    add("map/crop", our_map<Framing::crop>, lens.model == "splined" ? spline() : lens);
  }
  for (const LensSpec& lens : {radtan5, radtan14}) {
    add("points/opencv", opencv_points, lens, /*has_threads=*/false);
    add("points/ours", our_points, lens);
    add("points/ours_as_text", our_point_lines, lens);
  }
}

}  // namespace
}  // namespace undistort

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  undistort::add_all();
  benchmark::RunSpecifiedBenchmarks();
}
