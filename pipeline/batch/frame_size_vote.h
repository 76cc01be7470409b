#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "pipeline/batch/batch_settings.h"

namespace undistort {

// Finds the size of a camera's pictures, of which a few may be odd: the stated one if any has it, or else the
// commonest. It reads no more once the answer is plain. The process must have no other threads.
class FrameSizeVote {
 public:
  explicit FrameSizeVote(std::optional<Size> stated) : stated_(stated) {}

  // One that cannot be read has no say.
  void add(const std::filesystem::path& picture);
  Size winner() const;

 private:
  std::optional<Size> stated_;
  std::vector<Size> votes_;
  bool is_settled_ = false;
};

}  // namespace undistort
