#pragma once

#include "pipeline/calibrate/board/board_finder.h"
#include "pipeline/ordered_tasks.h"

namespace undistort {

// What one camera has shown.
struct Footage {
  Size size;
  std::int64_t searched = 0;
  Sightings sightings;
  cv::Mat brightest;  // Of each place, in a small picture.
};

// Looks for the board in pictures as they come, on all cores.
class Survey {
 public:
  // A file that two cameras share has one size for both.
  Survey(const BoardFinder& finder, int cameras, bool share_file)
      : finder_(finder), share_file_(share_file), footage_(cameras) {}

  // The pictures of one moment: one for each camera, or one with both side by side. Waits while all cores are busy.
  // Throws UsageError if a camera's size changes.
  void add(const std::vector<std::string>& names, std::vector<cv::Mat> pictures, bool is_thorough);
  // Waits for all that was added.
  const std::vector<Footage>& footage();

 private:
  void take_result();

  const BoardFinder& finder_;
  const bool share_file_;
  std::vector<Footage> footage_;
  OrderedTasks<std::pair<std::size_t, std::optional<Sighting>>> searches_;
};

}  // namespace undistort
