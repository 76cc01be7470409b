#include "pipeline/calibrate/board/board_finder.h"

#include <spdlog/fmt/fmt.h>

#include "pipeline/calibrate/board/chessboard.h"
#include "pipeline/calibrate/board/circle_grid.h"

namespace undistort {

Sighting BoardFinder::search(const Reduced& picture, bool is_thorough) const {
  if (board_.has_circles()) return find_circle_grid(picture, board_);
  if (board_.pattern == BoardPattern::aprilgrid) return aprilgrid_.find(picture);
  if (board_.pattern == BoardPattern::charuco) return charuco_.find(picture, is_thorough);
  Sighting found = find_chessboard(picture, board_.count, is_thorough);
  for (cv::Point3f& corner : found.on_board) corner.y *= board_.row_pitch;
  return found;
}

std::optional<Sighting> BoardFinder::find(const cv::Mat& gray, bool is_thorough) const {
  constexpr int smallest_side = 32;
  if (std::min(gray.cols, gray.rows) < smallest_side) return std::nullopt;
  // Markers and circles have finer detail than squares.
  const int first_side = board_.pattern == BoardPattern::chessboard ? 960 : 1920;
  for (const int side : {first_side, 2 * first_side}) {
    const Reduced picture(gray, side);
    Sighting found = search(picture, is_thorough);
    if (found.is_usable()) return found;
    if (!is_thorough || picture.gray.size() == gray.size()) break;
  }
  return std::nullopt;
}

std::string BoardFinder::advice() const {
  const auto [across, down] = board_.count;
  if (board_.has_circles()) {
    const bool is_staggered = board_.pattern == BoardPattern::asymmetric_circles;
    return fmt::format("it is to have {} rows of {} circles, {}, and all of it must be in view", down, across,
                       is_staggered ? "with every second row shifted by half"
                                    : "or --asymmetric-circles if every second row is shifted");
  }
  if (board_.pattern == BoardPattern::aprilgrid) {
    if (const double gap = aprilgrid_.other_gap(); gap != 0) {
      return fmt::format(
          "the gap between its tags is {:.2f} of a tag, not {:g}; give --board a Kalibr target file with its "
          "tagSpacing",
          gap, board_.tag_gap);
    }
    if (aprilgrid_.has_seen_other_board())
      return fmt::format("the tags are of a board that is not {} by {} tags", across, down);
    return "its tags must be Kalibr's, of family 36h11, not mirrored, and about 20 pixels wide or more";
  }
  const std::string counting = fmt::format("--board counts inner corners, so {} is a board of {} by {} squares",
                                           to_string(board_.count), across + 1, down + 1);
  if (charuco_.has_seen_other_board()) return "the markers are of a board of another size; " + counting;
  return counting + (board_.has_markers()
                         ? "; its markers must be large enough to read"
                         : "; all of it must be in view, and other boards need --charuco, --aprilgrid, "
                           "--circles or --asymmetric-circles");
}

}  // namespace undistort
