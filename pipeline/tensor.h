#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "pipeline/undistorter.h"

namespace undistort {

// Images in an array, whose axes may lie in memory in any order.
struct TensorView {
  struct Axis {
    std::int64_t size = 1;
    std::ptrdiff_t stride = 0;  // Bytes.
  };

  std::uint8_t* data = nullptr;
  SampleType type = SampleType::u8;
  Memory memory = Memory::host;
  Axis image;
  Axis channel;
  Axis row;
  Axis column;
};

// Corrects each channel of each image: device memory on `stream`, and host memory before it returns. False, with
// nothing done, unless both have rows of single samples, or both rows of pixels of up to four. Throws UsageError.
[[nodiscard]] bool correct_tensor(Undistorter& undistorter, const TensorView& source, const TensorView& output,
                                  void* stream);

}  // namespace undistort
