#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace undistort {

struct Cue {
  std::int64_t start;
  std::int64_t end;
  std::string event;  // A line of ASS, as FFmpeg's decoders give it.
};

// Cuts cues wherever one begins or ends. Each piece shows all the texts of its time, one below the other.
std::vector<Cue> without_overlaps(std::vector<Cue> cues);

}  // namespace undistort
