#pragma once

#include "pipeline/calibrate.h"
#include "pipeline/calibrate/opencv.h"

namespace undistort {

// Throws UsageError for a board that cannot be.
void check_board(const Board& board);

// The board that one of Kalibr's target files describes. Throws UsageError, with the file's name.
Board read_kalibr_target(const std::filesystem::path& path);

// Places on a board are in squares. Seen from its front, x is to the right and y is down.

// A chessboard's corners or a grid's circles, row by row.
std::vector<cv::Point3f> board_points(const Board& board);

// The top left corner of an AprilGrid's tag. As in Kalibr, ids count from the bottom left, row by row.
cv::Point2f tag_place(const Board& board, int id);
// An AprilGrid's tag the right way up, with a pixel for each bit and two of border.
cv::Mat tag_image(int id);
inline constexpr int tag_cells = 10;
inline constexpr int tag_border_cells = 2;
inline constexpr int most_tags = 587;  // All of family 36h11.

// The turns about its middle after which a board may be taken for itself. The first is no turn.
std::vector<Pose> alike_turns(const Board& board);

}  // namespace undistort
