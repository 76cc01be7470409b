#pragma once

#include "pipeline/calibrate.h"
#include "pipeline/calibrate/board/charuco.h"

namespace undistort {

// Throws UsageError for a board that cannot be.
void check_board(const Board& board);

// Threads may share it.
class BoardFinder {
 public:
  explicit BoardFinder(const Board& board) : board_(board), charuco_(board.corners) {}

  // A thorough search also finds a small board in a large picture, but takes several times as long to find none.
  std::optional<Sighting> find(const cv::Mat& gray, bool is_thorough) const;
  // What to check if it has found nothing.
  std::string advice() const;

 private:
  const Board board_;
  const CharucoFinder charuco_;
};

}  // namespace undistort
