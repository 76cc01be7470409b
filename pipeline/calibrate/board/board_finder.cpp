#include "pipeline/calibrate/board/board_finder.h"

#include <spdlog/fmt/fmt.h>

#include "pipeline/calibrate/board/chessboard.h"
#include "warp/error.h"

namespace undistort {

void check_board(const Board& board) {
  constexpr int most_corners = 43;  // A dictionary has a thousand markers.
  const auto [fewer, more] = std::minmax(board.corners.width, board.corners.height);
  if (fewer < 3 || more > most_corners) {
    throw UsageError(fmt::format("--board must have 3 to {} inner corners each way", most_corners));
  }
  if (board.square && !(*board.square >= 1e-4 && *board.square <= 1)) {
    throw UsageError("--square is in metres, from 0.0001 to 1: 25 mm is 0.025");
  }
}

std::optional<Sighting> BoardFinder::find(const cv::Mat& gray, bool is_thorough) const {
  constexpr int smallest_side = 32;
  if (std::min(gray.cols, gray.rows) < smallest_side) return std::nullopt;
  // Markers have finer detail than squares.
  const int first_side = board_.has_markers ? 1920 : 960;
  for (const int side : {first_side, 2 * first_side}) {
    const Reduced picture(gray, side);
    Sighting found = board_.has_markers ? charuco_.find(picture, is_thorough)
                                        : find_chessboard(picture, board_.corners, is_thorough);
    if (found.is_usable()) return found;
    if (!is_thorough || picture.gray.size() == gray.size()) break;
  }
  return std::nullopt;
}

std::string BoardFinder::advice() const {
  const Size corners = board_.corners;
  const std::string counting = fmt::format("--board counts inner corners, so {} is a board of {} by {} squares",
                                           to_string(corners), corners.width + 1, corners.height + 1);
  if (charuco_.has_seen_other_board()) return "the markers are of a board of another size; " + counting;
  return counting + (board_.has_markers ? "; its markers must be large enough to read"
                                        : "; all of it must be in view, and a board with markers needs --charuco");
}

}  // namespace undistort
