#include "pipeline/calibrate/board/circle_grid.h"

#include <deque>
#include <map>

#include "pipeline/calibrate/board/layout.h"
#include "pipeline/calibrate/board/outlines.h"
#include "pipeline/calibrate/statistics.h"

// cv::findCirclesGrid expects much the same steps all over the grid, which a wide lens or a steep slant does not give.
// Here each circle leads to the next, so only neighbours need be alike.

namespace undistort {
namespace {

struct Ellipse {
  cv::Point2f center;
  cv::Matx22f axes;  // Takes the unit circle to it, without mirroring.

  double area() const { return std::numbers::pi * cv::determinant(axes); }
  bool is_about_as_large_as(const Ellipse& other) const {
    return area() < 2.2 * other.area() && other.area() < 2.2 * area();
  }
};

Ellipse ellipse_of(const cv::Moments& m) {
  // A filled ellipse's variance along an axis is a quarter of that radius squared.
  const double scale = 4 / m.m00;
  const double a = std::sqrt(scale * m.mu20);
  const double b = scale * m.mu11 / a;
  return {cv::Point2d(m.m10 / m.m00, m.m01 / m.m00), cv::Matx22d(a, 0, b, std::sqrt(scale * m.mu02 - b * b))};
}

std::vector<Ellipse> ellipses_among(const std::vector<Outline>& outlines) {
  constexpr std::size_t most = 4000;  // Twice the largest grid. It bounds the time that gravel takes.
  std::vector<Ellipse> found;
  for (const Outline& outline : outlines) {
    const cv::Moments moments = cv::moments(outline);
    const Ellipse ellipse = ellipse_of(moments);
    // Of all shapes with the same moments an ellipse has most area; a square has 0.955 of that.
    if (moments.m00 > (moments.m00 > 100 ? 0.975 : 0.93) * ellipse.area()) found.push_back(ellipse);
  }
  std::ranges::stable_sort(found, std::greater(), &Ellipse::area);
  found.resize(std::min(found.size(), most));
  return found;
}

struct GridCircle {
  std::size_t ellipse;
  cv::Matx22f steps;  // Its columns lead to the next circle each way.
};
// By their steps from the first. An asymmetric grid is a square one too, standing on a corner.
using Lattice = std::map<std::pair<int, int>, GridCircle>;

// A circle's outline undoes the slant around it, so that its nearest neighbours are those on the board.
std::optional<cv::Matx22f> first_steps(const std::vector<Ellipse>& ellipses, const Ellipse& seed) {
  const cv::Matx22f unslant = seed.axes.inv();
  std::vector<cv::Point2f> near;
  for (const Ellipse& other : ellipses) {
    if (&other == &seed || !other.is_about_as_large_as(seed)) continue;
    // By both outlines, or a far side that shrinks would seem the nearer.
    near.push_back((unslant + other.axes.inv()) * 0.5 * (other.center - seed.center));
  }
  if (near.size() < 4) return std::nullopt;
  std::ranges::partial_sort(near, near.begin() + 4, {}, [](cv::Point2f p) { return p.dot(p); });
  near.resize(4);
  std::ranges::sort(near, {}, [](cv::Point2f p) { return std::atan2(p.y, p.x); });
  const cv::Point2f u = (near[0] - near[2]) / 2;
  const cv::Point2f v = (near[1] - near[3]) / 2;
  const double step = std::min(cv::norm(u), cv::norm(v));
  const bool is_cross = std::max(cv::norm(near[0] + near[2]), cv::norm(near[1] + near[3])) < 0.4 * step &&
                        std::abs(u.dot(v)) < 0.4 * step * step && step > 2;
  return is_cross ? std::optional(seed.axes * cv::Matx22f(u.x, v.x, u.y, v.y)) : std::nullopt;
}

Lattice grow_lattice(const std::vector<Ellipse>& ellipses, GridCircle first) {
  std::vector<bool> is_taken(ellipses.size());
  Lattice lattice{{{0, 0}, first}};
  is_taken[first.ellipse] = true;
  for (std::deque<cv::Point> waiting{{0, 0}}; !waiting.empty(); waiting.pop_front()) {
    const GridCircle from = lattice.at({waiting.front().x, waiting.front().y});
    const Ellipse& own = ellipses[from.ellipse];
    const cv::Matx22f in_steps = from.steps.inv();
    for (const cv::Point way : {cv::Point(1, 0), {0, 1}, {-1, 0}, {0, -1}}) {
      const cv::Point place = waiting.front() + way;
      if (lattice.contains({place.x, place.y})) continue;
      const auto miss = [&](const Ellipse& other) {
        if (!other.is_about_as_large_as(own)) return 1.0F;
        // Steps shrink as the circles do.
        const cv::Point2f off =
            in_steps * (other.center - own.center) * std::sqrt(own.area() / other.area()) - cv::Point2f(way);
        return off.dot(off);
      };
      const std::size_t nearest = std::ranges::min_element(ellipses, {}, miss) - ellipses.begin();
      if (is_taken[nearest] || !(miss(ellipses[nearest]) < 0.35 * 0.35)) continue;
      is_taken[nearest] = true;
      // Steps change across the picture, so each is renewed from any neighbour that is known by now.
      GridCircle next{nearest, from.steps * std::sqrt(ellipses[nearest].area() / own.area())};
      for (const cv::Point back : {cv::Point(1, 0), {0, 1}, {-1, 0}, {0, -1}}) {
        const auto known = lattice.find({place.x + back.x, place.y + back.y});
        if (known == lattice.end()) continue;
        const cv::Point2f step =
            (ellipses[known->second.ellipse].center - ellipses[nearest].center) * (back.x + back.y);
        next.steps(0, std::abs(back.y)) = step.x;
        next.steps(1, std::abs(back.y)) = step.y;
      }
      lattice[{place.x, place.y}] = next;
      waiting.push_back(place);
    }
  }
  return lattice;
}

// The circle at each of the board's places. Empty unless the board fits the lattice in one position only, as it would
// not if the board in the picture were larger.
std::vector<GridCircle> circles_of_board(const Lattice& lattice, const std::vector<cv::Point>& places) {
  // An asymmetric grid with an even number of rows may have been drawn as its mirror image.
  for (const int mirror : {1, -1}) {
    cv::Matx<int, 2, 2> turn(1, 0, 0, mirror);
    for (int quarter = 0; quarter < 4; ++quarter, turn = cv::Matx<int, 2, 2>(0, -1, 1, 0) * turn) {
      std::vector<std::vector<GridCircle>> fits;
      for (const auto& [origin, ignored] : lattice) {
        std::vector<GridCircle> circles;
        for (const cv::Point place : places) {
          const cv::Point turned = turn * place;
          const auto circle = lattice.find({origin.first + turned.x, origin.second + turned.y});
          if (circle == lattice.end()) break;
          circles.push_back(circle->second);
        }
        if (circles.size() == places.size()) fits.push_back(std::move(circles));
      }
      if (!fits.empty()) return fits.size() == 1 ? fits[0] : std::vector<GridCircle>();
    }
  }
  return {};
}

// The ink of one dark circle, to a fraction of a pixel. `outer` is how far clear paper reaches, in radii.
std::optional<Ellipse> measure_circle(const cv::Mat& gray, const Ellipse& rough, double outer) {
  const cv::Point2f half(outer * cv::norm(rough.axes.row(0)) + 1, outer * cv::norm(rough.axes.row(1)) + 1);
  const cv::Rect area = cv::Rect(cv::Point(rough.center - half), cv::Point(rough.center + half) + cv::Point(1, 1)) &
                        cv::Rect({}, gray.size());
  const cv::Matx22f unslant = rough.axes.inv();
  const double paper_from = (1 + 2 * outer) / 3;
  // Calls visit(pixel, offset, level) for the pixels between two radii.
  const auto for_ring = [&](double from, double to, const auto& visit) {
    for (int y = area.y; y < area.br().y; ++y) {
      for (int x = area.x; x < area.br().x; ++x) {
        const cv::Point2f offset = unslant * (cv::Point2f(x, y) - rough.center);
        const double squared = offset.dot(offset);
        if (squared >= from * from && squared < to * to)
          visit(cv::Point(x, y), cv::Vec3d(1, offset.x, offset.y), gray.at<std::uint8_t>(y, x));
      }
    }
  };

  // Light that falls off across the circle would pull its centroid aside, so the paper's level is a plane.
  cv::Matx33d normal;
  cv::Vec3d target;
  for_ring(paper_from, outer, [&](cv::Point, const cv::Vec3d& at, int level) {
    normal += at * at.t();
    target += at * level;
  });
  const cv::Vec3d paper = normal.solve(target, cv::DECOMP_SVD);
  std::vector<double> inner;
  for_ring(0, 0.6,
           [&](cv::Point, const cv::Vec3d& at, int level) { inner.push_back(level / std::max(paper.dot(at), 1.0)); });
  const double ink = median(inner);
  if (!((1 - ink) * paper[0] > 8)) return std::nullopt;

  // Only the edge is graded, so that noise and sheen on either side of it weigh nothing.
  cv::Mat_<float> cover(area.size(), 0);
  for_ring(0, paper_from, [&](cv::Point pixel, const cv::Vec3d& at, int level) {
    const double share = (1 - level / std::max(paper.dot(at), 1.0)) / (1 - ink);
    cover(pixel - area.tl()) = std::clamp((share - 0.15) / 0.7, 0.0, 1.0);
  });
  Ellipse fine = ellipse_of(cv::moments(cover));
  fine.center += cv::Point2f(area.tl());
  // Blur widens the moments, but leaves the amount of ink alone.
  fine.axes *= std::sqrt(cv::sum(cover)[0] / fine.area());
  const bool is_whole = is_inside(from_cv(fine.center), size_of(gray)) &&
                        std::min(fine.center.x, gray.cols - 1 - fine.center.x) > cv::norm(fine.axes.row(0)) + 1 &&
                        std::min(fine.center.y, gray.rows - 1 - fine.center.y) > cv::norm(fine.axes.row(1)) + 1;
  return is_whole && cv::norm(unslant * (fine.center - rough.center)) < 0.4 ? std::optional(fine) : std::nullopt;
}

Sighting measure_grid(const Reduced& picture, const std::vector<Ellipse>& ellipses,
                      const std::vector<GridCircle>& circles, const std::vector<cv::Point3f>& points) {
  const cv::Matx22f enlarge(picture.scale.x, 0, 0, picture.scale.y);
  Sighting found;
  std::vector<double> areas;
  std::array<std::vector<double>, 2> widths;
  for (std::size_t i = 0; i < circles.size(); ++i) {
    const Ellipse& traced = ellipses[circles[i].ellipse];
    // An outline runs through the centres of the outermost pixels.
    const double traced_radius = std::sqrt(cv::determinant(traced.axes));
    const Ellipse rough{picture.enlarged(traced.center), enlarge * traced.axes * (1 + 0.5 / traced_radius)};
    const double cell = std::abs(cv::determinant(enlarge * circles[i].steps));
    const double pitch = std::sqrt(cell / cv::determinant(rough.axes));  // In radii.
    const double outer = std::min(std::max(1.6, 1 + 4 / traced_radius), 0.3 + 0.7 * (pitch - 1));
    const std::optional<Ellipse> fine = measure_circle(picture.whole, rough, outer);
    if (!fine) continue;
    found.on_board.push_back(points[i]);
    found.pixels.push_back(fine->center);
    areas.push_back(fine->area());
    for (int axis = 0; axis < 2; ++axis) {
      const cv::Point2f way(1 - axis, axis);
      const double radius = 1 / cv::norm(fine->axes.inv() * way);
      widths[axis].push_back(
          edge_width(picture.whole, fine->center + way * radius, way, std::max(2, cvRound((outer - 1) * radius))));
    }
  }
  found.circle_area = areas.empty() ? 0 : cv::mean(areas)[0];
  found.blur = std::max(median(widths[0]), median(widths[1]));
  return found;
}

Sighting find_dark_circles(const Reduced& picture, const Board& board) {
  const bool is_staggered = board.pattern == BoardPattern::asymmetric_circles;
  const std::vector<cv::Point3f> points = board_points(board);
  std::vector<cv::Point> places;
  places.reserve(points.size());
  for (const cv::Point3i point : points)
    places.push_back(is_staggered ? cv::Point(point.x + point.y, point.y - point.x) / 2 : cv::Point(point.x, point.y));

  const InkTracer tracer(picture.gray);
  for (const double level : {0.5, 0.3, 0.7}) {
    const std::vector<Ellipse> ellipses = ellipses_among(tracer.outlines(level, 0));
    if (ellipses.size() < places.size()) continue;
    // One wrong link spoils a lattice, which another start may avoid.
    std::vector<int> tries(ellipses.size());
    for (std::size_t seed = 0; seed < ellipses.size(); ++seed) {
      const std::optional<cv::Matx22f> steps = tries[seed] >= 4 ? std::nullopt : first_steps(ellipses, ellipses[seed]);
      if (!steps) continue;
      const Lattice lattice = grow_lattice(ellipses, {seed, *steps});
      for (const auto& [place, circle] : lattice) ++tries[circle.ellipse];
      if (lattice.size() < places.size()) continue;
      const std::vector<GridCircle> circles = circles_of_board(lattice, places);
      if (!circles.empty()) return measure_grid(picture, ellipses, circles, points);
    }
  }
  return {};
}

}  // namespace

Sighting find_circle_grid(const Reduced& picture, const Board& board) {
  if (Sighting dark = find_dark_circles(picture, board); dark.is_usable()) return dark;
  // As a thermal camera sees a heated board, or one with holes.
  return find_dark_circles(Reduced(~picture.whole, std::max(picture.gray.cols, picture.gray.rows)), board);
}

}  // namespace undistort
