#pragma once

#include "pipeline/calibrate/board/aprilgrid.h"
#include "pipeline/calibrate/board/charuco.h"

namespace undistort {

// Threads may share it.
class BoardFinder {
 public:
  explicit BoardFinder(const Board& board) : board_(board), charuco_(board.count), aprilgrid_(board) {}

  // A thorough search also finds a small board in a large picture, but takes several times as long to find none.
  std::optional<Sighting> find(const cv::Mat& gray, bool is_thorough) const;
  // What to check if it has found nothing.
  std::string advice() const;

 private:
  Sighting search(const Reduced& picture, bool is_thorough) const;

  const Board board_;
  const CharucoFinder charuco_;
  const AprilGridFinder aprilgrid_;
};

}  // namespace undistort
