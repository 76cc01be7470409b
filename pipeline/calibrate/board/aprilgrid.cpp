#include "pipeline/calibrate/board/aprilgrid.h"

#include <bit>
#include <map>

#include "pipeline/calibrate/board/layout.h"
#include "pipeline/calibrate/board/outlines.h"
#include "pipeline/calibrate/statistics.h"

namespace undistort {
namespace {

// Clockwise; for a tag that has been read, from its top left.
using Quad = std::vector<cv::Point2f>;
using TagsById = std::map<int, Quad>;

const Quad& unit_quad() {
  static const Quad corners{{0, 0}, {1, 0}, {1, 1}, {0, 1}};
  return corners;
}

cv::Matx33d picture_from_tag(const Quad& quad) { return cv::getPerspectiveTransform(unit_quad(), quad); }

// The bits inside a tag's border, row by row.
std::uint64_t tag_code(const cv::Mat_<std::uint8_t>& is_white) {
  std::uint64_t code = 0;
  for (int y = tag_border_cells; y < tag_cells - tag_border_cells; ++y) {
    for (int x = tag_border_cells; x < tag_cells - tag_border_cells; ++x)
      code = 2 * code + (is_white(y, x) != 0 ? 1 : 0);
  }
  return code;
}

const std::vector<std::uint64_t>& tag_codes() {
  static const std::vector<std::uint64_t> codes = [] {
    std::vector<std::uint64_t> all(most_tags);
    for (int id = 0; id < most_tags; ++id) all[id] = tag_code(tag_image(id));
    return all;
  }();
  return codes;
}

// The corners of an outline that has four sides, moved out by `margin` pixels. Blur rounds them, so they are put where
// lines through the sides meet.
std::optional<Quad> quad_around(const Outline& outline, double margin) {
  constexpr double least_area = 100;
  Outline hull;
  cv::convexHull(outline, hull);
  const double area = cv::contourArea(hull);
  if (area < least_area || cv::contourArea(outline) < 0.8 * area) return std::nullopt;

  Quad quad(hull.begin(), hull.end());
  const auto at = [&](int i) -> cv::Point2f& { return quad[(i + quad.size()) % quad.size()]; };
  // Each step gives up the side whose neighbours, drawn on until they meet, add least.
  while (quad.size() > 4) {
    double least = unbounded_error;
    int side = -1;
    cv::Point2f meeting;
    for (int i = 0; i < std::ssize(quad); ++i) {
      const cv::Point2f before = at(i) - at(i - 1);
      const cv::Point2f own = at(i + 1) - at(i);
      const cv::Point2f after = at(i + 2) - at(i + 1);
      const double onward = own.cross(after) / before.cross(after);
      const double added = onward * before.cross(own);
      if (before.cross(after) > 0 && added < least)
        std::tie(least, side, meeting) = std::tuple(added, i, at(i) + before * onward);
    }
    if (side < 0) return std::nullopt;
    at(side + 1) = meeting;
    quad.erase(quad.begin() + side);
  }
  if (quad.size() < 4 || cv::contourArea(quad) > 1.2 * area) return std::nullopt;

  Quad grown;
  for (int i = 0; i < 4; ++i) {
    const cv::Point2f a = at(i) - at(i - 1);
    const cv::Point2f b = at(i) - at(i + 1);
    grown.push_back(at(i) + (a * cv::norm(b) + b * cv::norm(a)) * (margin / std::abs(a.cross(b))));
  }
  return grown;
}

// Turns the quad to begin at the tag's top left.
std::optional<int> read_tag(const cv::Mat& gray, Quad& quad) {
  constexpr int most_wrong_bits = 3;  // Any two tags differ in 11.
  constexpr double cell = 1.0 / tag_cells;
  cv::Mat cells;
  cv::warpPerspective(gray, cells, picture_from_tag(quad) * cv::Matx33d(cell, 0, cell / 2, 0, cell, cell / 2, 0, 0, 1),
                      {tag_cells, tag_cells}, cv::INTER_LINEAR | cv::WARP_INVERSE_MAP);
  // Blur drags a lone bit towards its neighbours.
  cv::Mat levels;
  cv::filter2D(cells, levels, CV_32F, cv::Matx33f(0, -0.2F, 0, -0.2F, 1.8F, -0.2F, 0, -0.2F, 0));
  const cv::Rect bits(tag_border_cells, tag_border_cells, tag_cells - 2 * tag_border_cells,
                      tag_cells - 2 * tag_border_cells);
  cv::Mat is_white;
  cv::threshold(cells(bits), is_white, 0, 255, cv::THRESH_OTSU);
  is_white = levels > (cv::mean(cells(bits), is_white)[0] + cv::mean(cells(bits), ~is_white)[0]) / 2;

  for (int turn = 0; turn < 4; ++turn) {
    const auto is_near = [code = tag_code(is_white)](std::uint64_t known) {
      return std::popcount(code ^ known) <= most_wrong_bits;
    };
    const auto match = std::ranges::find_if(tag_codes(), is_near);
    if (match != tag_codes().end()) return static_cast<int>(match - tag_codes().begin());
    cv::rotate(is_white.clone(), is_white, cv::ROTATE_90_COUNTERCLOCKWISE);
    std::rotate(quad.begin(), quad.begin() + 1, quad.end());
  }
  return std::nullopt;
}

// The share of a tag, from each of its corners, that is clear of its bits and of the next tag.
double tag_clearance(const Board& board) { return 0.85 * std::min(board.tag_gap, 0.22); }

// Those whose four corners are all found, in the whole picture's pixels.
TagsById read_tags(const Reduced& picture, const Board& board) {
  const int count = board.count.width * board.count.height;
  const InkTracer tracer(picture.gray);
  TagsById tags;
  // Where a tag touches a square the picture is half gray, so a darker level parts them however blurred they are.
  for (const auto& [level, inset] : {std::pair{0.4, 1}, {0.25, 0}, {0.55, 2}}) {
    if (std::ssize(tags) == count) break;
    for (const Outline& outline : tracer.outlines(level, inset)) {
      std::optional<Quad> quad = quad_around(outline, inset + 0.5 + 3 * (0.5 - level));
      const std::optional<int> id = quad ? read_tag(picture.gray, *quad) : std::nullopt;
      if (!quad || !id || *id >= count || tags.contains(*id)) continue;
      for (cv::Point2f& corner : *quad) corner = picture.enlarged(corner);
      std::vector<RoughCorner> rough;
      for (const cv::Point2f corner : unit_quad())
        rough.push_back(rough_corner(picture_from_tag(*quad), corner, tag_clearance(board)));
      if (const Sighting fine = refine_corners(picture.whole, rough); fine.size() == 4) tags[*id] = fine.pixels;
    }
  }
  return tags;
}

// How well tags bear out a board, judged by each two that it has side by side.
struct TagAgreement {
  Board board;
  std::set<int> ids;         // Of the tags that lie as it says.
  std::vector<double> gaps;  // For each such two.
  int misplaced = 0;
};

TagAgreement tag_agreement(const TagsById& tags, const Board& board) {
  TagAgreement agreement{board};
  for (const auto& [id, quad] : tags) {
    for (const bool is_above : {false, true}) {
      const auto next = tags.find(id + (is_above ? board.count.width : 1));
      if (next == tags.end() || (!is_above && next->first % board.count.width == 0)) continue;
      // The first's two corners and then the next one's, along their bottom or their left side.
      const int far = is_above ? 0 : 2;
      const std::array line{quad[3], quad[far], next->second[3], next->second[far]};
      const auto span = [&](int from, int to) { return cv::norm(line[to] - line[from]); };
      const cv::Point2f seen = transformed(picture_from_tag(quad).inv(), line[2]) - unit_quad()[3];
      const cv::Point2f step = is_above ? cv::Point2f(-seen.y, seen.x) : seen;
      if (!(step.x > 1 && step.x < 2.3 && std::abs(step.y) < 0.3)) {
        ++agreement.misplaced;
        continue;
      }
      agreement.ids.insert({id, next->first});
      // From their cross-ratio, which perspective does not change.
      agreement.gaps.push_back(std::sqrt(span(0, 2) * span(1, 3) / (span(0, 1) * span(2, 3))) - 1);
    }
  }
  return agreement;
}

}  // namespace

Sighting AprilGridFinder::find(const Reduced& picture) const {
  constexpr int fewest_pairs = 2;
  const TagsById tags = read_tags(picture, board_);
  Board swapped = board_;
  std::swap(swapped.count.width, swapped.count.height);
  const TagAgreement best = std::max(tag_agreement(tags, board_), tag_agreement(tags, swapped),
                                     [](const auto& a, const auto& b) { return a.gaps.size() < b.gaps.size(); });
  // With the wrong number of columns, half of the pairs still agree. A stray tag spoils four at most.
  if (2 * best.misplaced > std::ssize(best.gaps)) {
    if (best.misplaced > 4) has_seen_other_board_ = true;
    return {};
  }
  if (std::ssize(best.gaps) < fewest_pairs) return {};
  if (const double gap = median(best.gaps); std::abs(gap - board_.tag_gap) > 0.02) {
    other_gap_ = gap;
    return {};
  }

  std::vector<RoughCorner> read;
  std::vector<RoughCorner> all;
  for (int id = 0; id < board_.count.width * board_.count.height; ++id) {
    for (const cv::Point2f corner : unit_quad()) {
      const cv::Point2f place = tag_place(best.board, id) + corner;
      all.push_back({.place = place, .clearance = tag_clearance(board_), .is_top_left_dark = corner.x == corner.y});
      if (best.ids.contains(id))
        read.emplace_back(rough_corner(picture_from_tag(tags.at(id)), corner, tag_clearance(board_))).place = place;
    }
  }
  Sighting found = refine_corners(picture.whole, read);
  add_outer_corners(picture.whole, all, 2 * (1 + board_.tag_gap), found);
  return found;
}

}  // namespace undistort
