#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "pipeline/run_settings.h"

namespace undistort {

// Which of the input's frames to take.
struct Selection {
  double start = 0;                  // Seconds from the input's beginning.
  std::optional<double> duration{};  // Seconds, above 0.
  int every = 1;                     // Takes the first frame and each Nth after it.
};

// A video, a still or a numbered sequence, and where it goes. "-" is a pipe; the output "null" is discarded.
struct FileRoute {
  std::filesystem::path input{};
  std::filesystem::path output{};
  std::filesystem::path mask{};  // If set, receives the valid-pixel mask.
};

struct FileSettings : RunSettings {
  // One route, or a stereo pair's left and right. With two, geometry.stereo is set for each.
  std::vector<FileRoute> routes;
  Selection selection;
  bool display = false;  // Shows the frames in a window too, which can interrupt the run.
};

}  // namespace undistort
