#pragma once

#include <atomic>
#include <filesystem>
#include <string>

#include "pipeline/run_settings.h"

namespace undistort {

// Carries out --decoder for one input. Any thread may call it.
class HardwareDecoding {
 public:
  HardwareDecoding(DecoderChoice choice, std::filesystem::path input) : choice_(choice), input_(std::move(input)) {}

  bool is_allowed() const { return choice_ != DecoderChoice::software; }
  bool is_required() const { return choice_ == DecoderChoice::hardware; }
  // Software takes over, which is logged once. Throws UsageError instead if hardware is required.
  void decline(const std::string& reason);

 private:
  const DecoderChoice choice_;
  const std::filesystem::path input_;
  std::atomic<bool> declined_ = false;
};

}  // namespace undistort
