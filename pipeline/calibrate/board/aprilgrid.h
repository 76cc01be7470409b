#pragma once

#include <atomic>

#include "pipeline/calibrate.h"
#include "pipeline/calibrate/board/corners.h"

namespace undistort {

// Finds the part of Kalibr's AprilGrid that can be seen. OpenCV's marker detector cannot: the small squares between the
// tags join them all into one outline. Threads may share it.
class AprilGridFinder {
 public:
  explicit AprilGridFinder(const Board& board) : board_(board) {}

  Sighting find(const Reduced& picture) const;
  // Whether there have been many tags that do not lie as on this board.
  bool has_seen_other_board() const { return has_seen_other_board_; }
  // The gap of tags that lay as on this board but for that; 0 if there were none.
  double other_gap() const { return other_gap_; }

 private:
  const Board board_;
  mutable std::atomic<bool> has_seen_other_board_ = false;
  mutable std::atomic<double> other_gap_ = 0;
};

}  // namespace undistort
