#include "pipeline/calibrate/fit/board_shape.h"

#include "pipeline/calibrate/fit/board_pose.h"
#include "pipeline/calibrate/statistics.h"
#include "warp/thread_pool.h"

namespace undistort {
namespace {

constexpr int term_count = decltype(BoardShape::terms)::channels;

BoardShape present_shape(const Sightings& views) {
  cv::Point2f first(FLT_MAX, FLT_MAX);
  cv::Point2f last = -first;
  for (const Sighting& view : views) {
    for (const cv::Point3f corner : view.on_board) {
      first = {std::min(first.x, corner.x), std::min(first.y, corner.y)};
      last = {std::max(last.x, corner.x), std::max(last.y, corner.y)};
    }
  }
  return {(first + last) / 2, std::max(last.x - first.x, last.y - first.y) / 2, views[0].shape.terms};
}

// A column with both coordinates of every corner.
cv::Mat misses_of(const Camera& camera, const Sightings& views) {
  cv::Mat column;
  for (const Sighting& view : views) {
    for (const Vec2 miss : corner_misses(camera, view, locate_board(camera, view))) {
      for (const double part : {miss.x, miss.y}) column.push_back(part);
    }
  }
  return column;
}

// By chance, each term takes away about one coordinate's share of the squared error.
bool is_clearly_less(const cv::Mat& misses, const cv::Mat& before) {
  return misses.dot(misses) < before.dot(before) * (1 - 10.0 * term_count / before.rows);
}

}  // namespace

// A bend passes in part for another focal length, so fitting the two by turns would crawl. These are Gauss-Newton
// steps on what is left once the lens and the poses have followed the shape.
std::optional<ShapedFit> fit_board_shape(const Sightings& views, const Camera& camera, const LensSolver& solve) {
  constexpr double nudge = 0.002;
  ShapedFit fit{present_shape(views), camera};
  // Solved like the nudged ones, so that only the shape sets them apart.
  const std::optional<Camera> first = solve(views, camera);
  if (!first) return std::nullopt;
  cv::Mat misses = misses_of(*first, views);

  cv::Mat slopes(misses.rows, term_count, CV_64F, cv::Scalar(no_value));
  ThreadPool().for_each(term_count, [&](int term) {
    BoardShape nudged = fit.shape;
    nudged.terms[term] += nudge;
    const Sightings bent = with_shape(views, nudged);
    if (const std::optional<Camera> followed = solve(bent, camera)) {
      cv::Mat((misses_of(*followed, bent) - misses) / nudge).copyTo(slopes.col(term));
    }
  });
  if (!cv::checkRange(slopes)) return std::nullopt;

  for (int round = 0; round < 4; ++round) {
    cv::Mat step;
    cv::solve(slopes, misses, step, cv::DECOMP_SVD);
    if (!is_clearly_less(misses - slopes * step, misses)) break;
    BoardShape next = fit.shape;
    next.terms -= decltype(next.terms)(step);
    const Sightings bent = with_shape(views, next);
    const std::optional<Camera> followed = solve(bent, fit.camera);
    if (!followed) break;
    const cv::Mat left = misses_of(*followed, bent);
    if (!is_clearly_less(left, misses)) break;
    fit = {next, *followed};
    misses = left;
  }
  return fit.shape.terms != views[0].shape.terms ? std::optional(fit) : std::nullopt;
}

Sightings with_shape(Sightings views, const BoardShape& shape) {
  for (Sighting& view : views) view.shape = shape;
  return views;
}

}  // namespace undistort
