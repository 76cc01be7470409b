#pragma once

// The tuned kernel, for passes that convert nothing. A warp copies its tile's source window to shared memory in 16-byte
// pieces; each lane then walks down one column of the tile. All planes of a picture go in one launch.

#include <cuda_runtime_api.h>

#include "warp/kernel/filter.h"
#include "warp/kernel/pass.h"

namespace undistort::cuda {

// Pointers and pitches of the planes are multiples of this, and rows are readable up to the next multiple.
inline constexpr int chunk_bytes = 16;
inline constexpr int block_warps = 4;

// How a job uses shared memory. Tiles whose windows do not fit read global memory.
struct Staging {
  int max_width = 0;  // Of TileHeader's window.
  int max_height = 0;
  int pitch = 0;
  int plane_bytes = 0;
  int warps_per_tile_log2 = 0;
};

// One plane, or two of one channel each that share their positions.
struct StagedJob {
  TileMapView map;
  Staging staging;
  const std::uint8_t* source[2] = {};
  std::uint8_t* target[2] = {};
  int source_pitch = 0;
  int target_pitch = 0;
  Size source_size;
  int channels = 1;
  int planes = 1;
  std::uint32_t fill[4] = {};  // Each channel of each plane, as stored.
  int first_block_row = 0;
};

struct StagedLaunch {
  StagedJob jobs[4];
  int job_count = 0;
  SampleType type = SampleType::u8;
  Interpolation filter = Interpolation::linear;
  float high = 0;  // The largest code.
  int shift = 0;
  float inverse_stored_high = 0;
};

// Leaves the tiles that shrink to the general kernel.
void launch_staged(StagedLaunch launch, cudaStream_t stream);

}  // namespace undistort::cuda
