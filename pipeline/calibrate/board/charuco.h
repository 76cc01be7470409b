#pragma once

#include <atomic>

#include "pipeline/calibrate/board/corners.h"

namespace undistort {

// Markers fill the white squares row by row.
struct MarkerLayout {
  Size squares;
  bool begins_white = false;  // As OpenCV before 4.6 made boards with an even number of rows.

  // The square of each id.
  std::vector<cv::Point> places() const;
};

// Finds the part of a board that can be seen. The markers tell their dictionary, their size and which way
// round the board is. Threads may share it.
class CharucoFinder {
 public:
  explicit CharucoFinder(Size corners) : squares_{corners.width + 1, corners.height + 1} {}

  // Until the dictionary is known, a search that is not thorough tries only the next one in turn.
  Sighting find(const Reduced& picture, bool is_thorough) const;
  // Whether there have been many markers that do not lie as on this board.
  bool has_seen_other_board() const { return has_seen_other_board_; }

 private:
  const Size squares_;
  mutable std::atomic<int> known_dictionary_ = -1;
  mutable std::atomic<std::size_t> searches_ = 0;
  mutable std::atomic<bool> has_seen_other_board_ = false;
};

}  // namespace undistort
