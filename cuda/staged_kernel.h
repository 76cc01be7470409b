#pragma once

// The tuned kernel, for passes that convert nothing. A warp copies its tile's source window to shared memory in 16-byte
// pieces; each lane then walks down one column of the tile. All planes of a picture go in one launch.

#include <cuda_runtime_api.h>

#include "warp/image.h"
#include "warp/kernel/filter.h"
#include "warp/kernel/pass.h"

namespace undistort::cuda {

// Pointers and pitches of the planes are multiples of one of these, and rows are readable up to the next multiple.
inline constexpr int chunk_bytes = 16;
inline constexpr int word_bytes = 4;
inline constexpr int block_warps = 4;

// The way that a tile takes through the kernel, in TileHeader::route.
enum class Route : std::uint8_t {
  interior,  // Whole and gently curved, with its window inside the source: nothing is checked.
  edge,      // The same, but its window needs the source's edge repeated.
  checked,   // Fill, stored positions, a tight curve or the output's edge: each pixel is placed and checked.
  unstaged,  // Checked too, and reads global memory, if anything.
  elsewhere  // Left to the general kernel.
};

// How a job uses shared memory.
struct Staging {
  int pitch = 0;
  int plane_bytes = 0;
  int row_threads_log2 = 0;  // A power of two of threads copies each row, which saves a division.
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
  std::uint32_t fill[4] = {};  // Each channel of each plane, as stored.
};

struct StagedLaunch {
  // Either may be empty. Having a place for each shape of job makes its fields constants to the kernel.
  StagedJob single;  // One plane of `channels` channels: 1, 3 or 4.
  StagedJob pair;    // Two channels, with `single` of one: in one plane, or in two if it has a second source.
  int channels = 1;
  SampleType type = SampleType::u8;
  Interpolation filter = Interpolation::linear;
  float high = 0;  // The largest code.
  int shift = 0;
  float inverse_stored_high = 0;
  FrameStack stack;
  bool copies_words = false;  // The source is not aligned to chunks.
};

void launch_staged(const StagedLaunch& launch, cudaStream_t stream);

}  // namespace undistort::cuda
