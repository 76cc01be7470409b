#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/staged_kernel.h"

namespace undistort::cuda {

// Addresses in shared memory are 32-bit numbers, so that one instruction can make them from a position.
template <class T>
__device__ __forceinline__ T* shared_at(unsigned address) {
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

template <class Byte>
__device__ __forceinline__ Byte* row_at(Byte* first, int row, int pitch) {
  return first + static_cast<std::ptrdiff_t>(row) * pitch;
}

// Loads and stores in one instruction wherever its size allows.
template <class T, int Channels>
struct alignas(Channels == 3 ? sizeof(T) : Channels * sizeof(T)) Pixel {
  T channel[Channels];
};

// The threads that work on one tile.
struct Team {
  int rank;
  int size;
  int index;  // In its block.

  __device__ __forceinline__ void sync() const {
    if (size == tile_side) {
      __syncwarp();
    } else if (index == 0) {  // Barriers with constant numbers leave the other 14 free for other blocks.
      asm volatile("bar.sync 0, %0;" ::"r"(size) : "memory");
    } else {
      asm volatile("bar.sync 1, %0;" ::"r"(size) : "memory");
    }
  }
};

// A tile's window, with the filter's taps around it and the plane's edges repeated, in shared memory.
template <class P, int Planes, int Radius>
class StagedWindow {
 public:
  __device__ __forceinline__ StagedWindow(const StagedJob& job, const TileHeader& tile, const Team& team, unsigned base,
                                          std::ptrdiff_t frame_offset)
      : job_(job),
        team_(team),
        window_{tile.left + 1 - Radius, tile.top + 1 - Radius, tile.width + 2 * Radius - 1,
                tile.height + 2 * Radius - 1},
        first_byte_(window_.left * pixel_bytes & -chunk_bytes),
        base_(base),
        frame_offset_(frame_offset) {}

  // The address of the window's first tap.
  __device__ __forceinline__ unsigned corner() const { return address_of(window_.left); }

  template <bool Inside, bool InWords = false>
  __device__ __forceinline__ void start_copy() const {
    const Staging& staging = job_.staging;
    const int in_row = (team_.rank & ((1 << staging.row_threads_log2) - 1)) * chunk_bytes;
    const int byte = first_byte_ + in_row;
    if (byte >= (window_.left + window_.width) * pixel_bytes) return;
    if (!Inside && (byte < 0 || byte >= job_.source_size.width * pixel_bytes)) return;
    const int row_step = team_.size >> staging.row_threads_log2;
    const int first_row = team_.rank >> staging.row_threads_log2;
    const int end = window_.top + window_.height;
    unsigned to = base_ + first_row * staging.pitch + in_row;
    const std::ptrdiff_t in_first_row = frame_offset_ + byte;
    std::ptrdiff_t from = static_cast<std::ptrdiff_t>(window_.top + first_row) * job_.source_pitch + in_first_row;
#pragma unroll 1
    for (int y = window_.top + first_row; y < end; y += row_step) {
      if (!Inside)
        from =
            static_cast<std::ptrdiff_t>(min(max(y, 0), job_.source_size.height - 1)) * job_.source_pitch + in_first_row;
#pragma unroll
      for (int p = 0; p < Planes; ++p) {
        constexpr int piece = InWords ? word_bytes : chunk_bytes;
#pragma unroll
        for (int at = 0; at < chunk_bytes; at += piece) {
          if (at > 0 && byte + at >= job_.source_size.width * pixel_bytes) break;
          __pipeline_memcpy_async(shared_at<std::uint8_t>(to + p * staging.plane_bytes + at),
                                  job_.source[p] + from + at, piece);
        }
      }
      from += row_step * job_.source_pitch;
      to += row_step * staging.pitch;
    }
  }

  __device__ __forceinline__ void finish_copy() const {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    team_.sync();
  }

  __device__ __forceinline__ void repeat_edges() const {
    const int last = job_.source_size.width - 1;
    const int end = window_.left + window_.width;
    if (window_.left >= 0 && end - 1 <= last) return;
#pragma unroll 1
    for (int row = team_.rank; row < window_.height; row += team_.size) {
#pragma unroll 1
      for (int p = 0; p < Planes; ++p) {
        const int offset = row * job_.staging.pitch + p * job_.staging.plane_bytes;
        const auto pixel = [&](int x) -> P& { return *shared_at<P>(address_of(x) + offset); };
#pragma unroll 1
        for (int x = window_.left; x < 0; ++x) pixel(x) = pixel(0);
#pragma unroll 1
        for (int x = last + 1; x < end; ++x) pixel(x) = pixel(last);
      }
    }
    team_.sync();
  }

 private:
  static constexpr int pixel_bytes = sizeof(P);

  __device__ __forceinline__ unsigned address_of(int x) const { return base_ + x * pixel_bytes - first_byte_; }

  const StagedJob& job_;
  Team team_;
  Window window_;
  int first_byte_;
  unsigned base_;
  std::ptrdiff_t frame_offset_;
};

}  // namespace undistort::cuda
