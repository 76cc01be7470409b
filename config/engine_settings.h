#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "warp/sampling.h"
#include "warp/transfer.h"

namespace undistort {

// `automatic` takes the GPU if there is one that works and the job is not short; `cuda` fails rather than fall back.
enum class BackendChoice : std::uint8_t { automatic, cuda, cpu };

// How and where pixels are sampled.
struct EngineSettings {
  Sampling sampling{};
  BackendChoice backend = BackendChoice::automatic;
  int gpu = -1;     // CUDA's device number, which implies that backend; -1 is the first, if any.
  int threads = 0;  // For the CPU backend and for building maps; 0 is one for each core.
  std::size_t pinned_memory = std::size_t{1} << 30;  // Bytes. Past this, buffers are pageable and slower.
  Transfer transfer = Transfer::automatic;
  double expected_pixels = std::numeric_limits<double>::infinity();  // In all frames of the job.
  int expected_files = 1;                                            // Which the CPU would decode side by side.
};

}  // namespace undistort
