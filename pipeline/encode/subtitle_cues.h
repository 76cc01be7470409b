#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace undistort {

struct Cue {
  std::int64_t start;
  std::int64_t end;
  std::string event;  // A line of ASS, as FFmpeg's decoders give it.
};

// For MP4, which shows one text at a time: cuts cues wherever one begins or ends. Each piece shows all the texts of its
// time, one below the other.
class CueMerger {
 public:
  // Takes cues in the order of their starts, and gives the pieces that end before this one.
  std::vector<Cue> add(Cue cue);
  std::vector<Cue> finish() { return pieces_until(std::numeric_limits<std::int64_t>::max()); }
  // How many are on screen when the latest begins. Each piece repeats them all.
  std::size_t shown_count() const { return shown_.size(); }

 private:
  std::vector<Cue> pieces_until(std::int64_t time);

  std::vector<Cue> shown_;
  std::int64_t now_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace undistort
