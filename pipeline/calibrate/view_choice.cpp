#include "pipeline/calibrate/view_choice.h"

#include <map>

#include "pipeline/calibrate/statistics.h"

namespace undistort {
namespace {

constexpr int cells_across = 12;
// In frame diagonals. Views that are closer would vouch for each other when one is left out of a fit.
constexpr double least_difference = 0.012;

struct ViewCandidate {
  const Sighting* view;
  std::vector<cv::Point2f> outline;
  std::set<int> cells;
  double difference = 1;  // From the nearest of the chosen.
};

ViewCandidate candidate_for(const Sighting& view, Size size) {
  ViewCandidate candidate{&view};
  cv::convexHull(view.pixels, candidate.outline);
  for (const cv::Point2f p : view.pixels) {
    candidate.cells.insert(cvFloor(p.y * cells_across / size.height) * cells_across +
                           cvFloor(p.x * cells_across / size.width));
  }
  return candidate;
}

// How far one outline strays from the other, whichever way round the board was read.
double stray(const ViewCandidate& from, const ViewCandidate& to) {
  double farthest = 0;
  for (const cv::Point2f p : from.outline)
    farthest = std::max(farthest, std::abs(cv::pointPolygonTest(to.outline, p, true)));
  return farthest;
}

// A blurred view stays only where there is no sharp one, since many lenses are soft in the corners.
std::vector<ViewCandidate> sharp_candidates(const Sightings& all, Size size) {
  std::vector<double> blurs;
  for (const Sighting& view : all) blurs.push_back(view.blur);
  const double fine_blur = quantile(blurs, 0.2);
  const double most_blur = std::max(1.5 * fine_blur, fine_blur + 2);

  std::vector<ViewCandidate> candidates;
  std::set<int> sharp_cells;
  for (const Sighting& view : all) {
    const std::set<int>& cells = candidates.emplace_back(candidate_for(view, size)).cells;
    if (view.blur <= most_blur) sharp_cells.insert(cells.begin(), cells.end());
  }
  std::erase_if(candidates, [&](const ViewCandidate& candidate) {
    const auto is_new = [&](int cell) { return !sharp_cells.contains(cell); };
    return candidate.view->blur > most_blur && std::ranges::count_if(candidate.cells, is_new) < 2;
  });
  return candidates;
}

}  // namespace

Sightings choose_views(const Sightings& all, Size size) {
  std::vector<ViewCandidate> candidates = sharp_candidates(all, size);
  std::map<int, int> visits;
  const auto worth = [&](const ViewCandidate& candidate) {
    double new_ground = 0;
    for (const int cell : candidate.cells) new_ground += std::pow(0.4, visits[cell]);
    return (1 + new_ground) * std::sqrt(candidate.difference) / (1 + candidate.view->blur);
  };
  Sightings chosen;
  const double diagonal = std::hypot(size.width, size.height);
  while (!candidates.empty() && chosen.size() < most_views) {
    const ViewCandidate best = *std::ranges::max_element(candidates, {}, worth);
    chosen.push_back(*best.view);
    for (const int cell : best.cells) ++visits[cell];
    for (ViewCandidate& other : candidates) {
      other.difference = std::min(other.difference, std::max(stray(other, best), stray(best, other)) / diagonal);
    }
    std::erase_if(candidates, [](const ViewCandidate& other) { return other.difference < least_difference; });
  }
  return chosen;
}

}  // namespace undistort
