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

struct NamedPicture {
  std::string input;
  std::string name;  // With its time, if the input has several.
  cv::Mat gray;
};

// Looks for the board in pictures as they come, on all cores.
class Survey {
 public:
  // A file that two cameras share has one size for both.
  Survey(const BoardFinder& finder, int cameras, bool share_file)
      : finder_(finder), share_file_(share_file), no_footage_(cameras) {}

  // The pictures of one moment: one for each camera, or one with both side by side. Waits while all cores are busy.
  // Throws UsageError for frames of a video whose sizes cannot be a pair's; such stills may be odd ones.
  void add(std::vector<NamedPicture> pictures, bool are_stills);
  // Waits for all that was added. Of the size that shows the board most often.
  const std::vector<Footage>& footage();
  // Warns of each input that has pictures of another size, and returns those inputs. Throws UsageError if no size
  // has a majority.
  std::vector<std::string> leave_out_odd_sizes();

 private:
  // All moments whose pictures have the same sizes.
  struct Mode {
    std::string sizes;
    std::vector<Footage> footage;
    std::vector<std::string> inputs{};
    std::string objection{};  // If there is one, nothing is searched.
  };

  Mode& mode_of(const std::vector<NamedPicture>& pictures);
  // Its sightings, or its pictures if no mode has any.
  std::int64_t votes_for(const Mode& mode) const;
  const Mode& usual_mode();
  void take_result();

  const BoardFinder& finder_;
  const bool share_file_;
  const std::vector<Footage> no_footage_;
  std::deque<Mode> modes_;
  bool has_found_board_ = false;
  OrderedTasks<std::pair<Footage*, std::optional<Sighting>>> searches_;
};

}  // namespace undistort
