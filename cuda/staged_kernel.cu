#include <algorithm>

#include "cuda/runtime.h"
#include "cuda/staged_kernel.h"
#include "cuda/staged_sampler.cuh"

namespace undistort::cuda {
namespace {

// Steps down a column's curve with three additions a row.
class ColumnWalk {
 public:
  __device__ __forceinline__ ColumnWalk(const scalar::ColumnCurve& curve, float v, float bias) {
    const float bend = fmaf(3 * curve.terms[3], v, curve.terms[2]);
    value = curve.value(v) + bias;
    third_ = 6 * curve.terms[3];
    second_ = fmaf(2, bend, third_);
    first_ = curve.slope(v) + bend + curve.terms[3];
  }

  __device__ __forceinline__ void step() {
    value += first_;
    first_ += second_;
    second_ += third_;
  }

  float value;

 private:
  float first_;
  float second_;
  float third_;
};

__device__ __forceinline__ scalar::ColumnCurve load_curve(const float* terms, float u) {
  float4 rows[4];
#pragma unroll
  for (int n = 0; n < 4; ++n) rows[n] = __ldg(reinterpret_cast<const float4*>(terms) + n);
  return scalar::column_curve(&rows[0].x, u);
}

// One warp's rows of one tile.
template <class T, int Channels, int Planes, Interpolation Filter>
class TileRows {
 public:
  __device__ __forceinline__ TileRows(const StagedLaunch& launch, const StagedJob& job, const Team& team, int column, int row)
      : launch_(launch),
        job_(job),
        team_(team),
        tile_(job.map.tiles[row * job.map.columns + column]),
        row_count_(tile_side >> job.staging.warps_per_tile_log2),
        first_row_(team.rank / tile_side * row_count_),
        x_(column * tile_side + threadIdx.x),
        y_(row * tile_side + first_row_) {
    *reinterpret_cast<uint4*>(&header_) = __ldg(reinterpret_cast<const uint4*>(&tile_.header));
  }

  __device__ __forceinline__ void run(unsigned shared) const {
    if (header_.shrinks()) return;
    const bool staged = header_.kind != TileKind::fill && header_.width <= job_.staging.max_width &&
                        header_.height <= job_.staging.max_height;
    const StagedWindow<P, Planes, filter_radius(Filter)> window(
        job_, header_, team_, shared + team_.index * Planes * job_.staging.plane_bytes);
    if (staged) window.start_copy();
    const scalar::ColumnCurve curve_x = load_curve(tile_.x, threadIdx.x - tile_centre);
    const scalar::ColumnCurve curve_y = load_curve(tile_.y, threadIdx.x - tile_centre);
    if (!staged) {
      check_each_pixel(curve_x, curve_y, [&](float x, float y, unsigned* codes) { read_global(x, y, codes); });
      return;
    }
    window.finish_copy();
    const unsigned corner = window.corner();
    if (header_.kind == TileKind::whole && (x_ | (tile_side - 1)) < job_.map.size.width &&
        y_ + row_count_ <= job_.map.size.height) {
      walk_whole(curve_x, curve_y, corner);
    } else {
      check_each_pixel(curve_x, curve_y,
                       [&](float x, float y, unsigned* codes) { read_shared(corner, x + bias, y + bias, codes); });
    }
  }

 private:
  using P = Pixel<T, Channels>;
  // Nearest rounds where the others round down.
  static constexpr float bias = position_bias + (Filter == Interpolation::nearest ? 0.5F : 0);
  static constexpr int rows_at_once = Filter == Interpolation::lanczos || sizeof(P) > 4 ? 1
                                      : Filter == Interpolation::cubic                  ? 2
                                                                                        : 4;

  __device__ __forceinline__ void read_shared(unsigned corner, float x, float y, unsigned* codes) const {
    const int pitch = job_.staging.pitch;
    const unsigned whole_parts = __byte_perm(__float_as_uint(x), __float_as_uint(y), 0x62);
    const unsigned address = __dp2a_lo(static_cast<unsigned>(pitch << 16 | sizeof(P)), whole_parts, corner);
    const SamplerFor<T, Channels, Filter> sampler(x, y);
#pragma unroll
    for (int p = 0; p < Planes; ++p) sampler(launch_, address + p * job_.staging.plane_bytes, pitch, codes + p * Channels);
  }

  __device__ __forceinline__ void read_global(float x, float y, unsigned* codes) const {
    float values[Planes * Channels];
#pragma unroll
    for (int p = 0; p < Planes; ++p) {
      const scalar::ClampedPlane<T> plane{job_.source[p], job_.source_pitch, job_.source_size, Channels};
      scalar::sample<Filter, Channels>(plane, scalar::coordinate(header_.left, x), scalar::coordinate(header_.top, y),
                                       values + p * Channels);
    }
#pragma unroll
    for (int c = 0; c < Planes * Channels; ++c) {
      codes[c] = std::is_same_v<T, float> ? __float_as_uint(values[c])
                                          : code_of<T>(launch_, values[c] * launch_.inverse_stored_high);
    }
  }

  __device__ __forceinline__ std::uint8_t* first_pixel(int plane) const {
    return job_.target[plane] + static_cast<std::ptrdiff_t>(y_) * job_.target_pitch + x_ * sizeof(P);
  }

  __device__ __forceinline__ static unsigned packed_bytes(const unsigned* codes) {
    const unsigned low = __byte_perm(codes[0], codes[1], 0x40);
    if constexpr (Channels == 2) return low;
    if constexpr (Channels == 3) return __byte_perm(low, codes[2], 0x410);
    if constexpr (Channels == 4) return __byte_perm(low, __byte_perm(codes[2], codes[3], 0x40), 0x5410);
  }

  __device__ __forceinline__ static void store_pixel(const unsigned* codes, std::uint8_t* to) {
    if constexpr (sizeof(T) == 1 && Channels % 2 == 0) {
      using Word = std::conditional_t<Channels == 2, std::uint16_t, std::uint32_t>;
      *reinterpret_cast<Word*>(to) = static_cast<Word>(packed_bytes(codes));
    } else {
      using Bits = std::conditional_t<std::is_same_v<T, float>, unsigned, T>;
      Pixel<Bits, Channels> pixel;
#pragma unroll
      for (int c = 0; c < Channels; ++c) pixel.channel[c] = static_cast<Bits>(codes[c]);
      *reinterpret_cast<Pixel<Bits, Channels>*>(to) = pixel;
    }
  }

  // Four RGB pixels are three words: a lane completes its word with its neighbour's bytes, and the fourth rests.
  __device__ __forceinline__ static void store_with_whole_warp(const unsigned* codes, std::uint8_t* to) {
    if constexpr (sizeof(P) == 3) {
      const unsigned own = packed_bytes(codes);
      const unsigned next = __shfl_down_sync(~0U, own, 1);
      const int place = threadIdx.x % 4;
      const unsigned word = __byte_perm(own, next, place == 0 ? 0x4210 : place == 1 ? 0x5421 : 0x6542);
      if (place != 3) *reinterpret_cast<unsigned*>(to + place) = word;
    } else {
      store_pixel(codes, to);
    }
  }

  __device__ __forceinline__ void walk_whole(const scalar::ColumnCurve& curve_x, const scalar::ColumnCurve& curve_y,
                                             unsigned corner) const {
    ColumnWalk x(curve_x, first_row_ - tile_centre, bias);
    ColumnWalk y(curve_y, first_row_ - tile_centre, bias);
    std::uint8_t* to[Planes];
#pragma unroll
    for (int p = 0; p < Planes; ++p) to[p] = first_pixel(p);
    const int pitch = job_.target_pitch;
#pragma unroll 1
    for (int row = 0; row < row_count_; row += rows_at_once) {
      // All loads come before the stores, which the compiler would not move them past.
      unsigned codes[rows_at_once][Planes * Channels];
#pragma unroll
      for (int k = 0; k < rows_at_once; ++k) {
        read_shared(corner, x.value, y.value, codes[k]);
        x.step();
        y.step();
      }
#pragma unroll
      for (int k = 0; k < rows_at_once; ++k) {
#pragma unroll
        for (int p = 0; p < Planes; ++p) {
          store_with_whole_warp(codes[k] + p * Channels, to[p] + static_cast<std::ptrdiff_t>(row + k) * pitch);
        }
      }
    }
  }

  // For tiles with fill, stored positions or an edge of the output in them.
  template <class Read>
  __device__ __forceinline__ void check_each_pixel(const scalar::ColumnCurve& curve_x, const scalar::ColumnCurve& curve_y,
                                                   Read read) const {
    if (x_ >= job_.map.size.width) return;
    const Limits limits = job_.map.limits.seen_from(header_);
    const int rows = min(row_count_, job_.map.size.height - y_);
#pragma unroll 1
    for (int row = 0; row < rows; ++row) {
      float x = curve_x.value(first_row_ + row - tile_centre);
      float y = curve_y.value(first_row_ + row - tile_centre);
      if (header_.kind == TileKind::dense) {
        const float* stored = job_.map.dense_arrays(header_) + (first_row_ + row) * tile_side + threadIdx.x;
        x = __ldg(stored);
        y = __ldg(stored + tile_area);
      }
      unsigned codes[Planes * Channels];
#pragma unroll
      for (int c = 0; c < Planes * Channels; ++c) codes[c] = job_.fill[c];
      if (header_.kind == TileKind::whole || (header_.kind != TileKind::fill && scalar::is_within(limits, x, y))) {
        read(x, y, codes);
      }
#pragma unroll
      for (int p = 0; p < Planes; ++p) {
        store_pixel(codes + p * Channels, first_pixel(p) + static_cast<std::ptrdiff_t>(row) * job_.target_pitch);
      }
    }
  }

  const StagedLaunch& launch_;
  const StagedJob& job_;
  Team team_;
  const Tile& tile_;
  TileHeader header_;
  int row_count_;
  int first_row_;
  int x_;
  int y_;
};

// The rarely used paths would otherwise take registers from the common one.
template <class T, Interpolation Filter, int Channels>
constexpr int resident_blocks() {
#if __CUDA_ARCH__ == 750
  return 4;
#else
  return filter_radius(Filter) == 1 ? (Channels * sizeof(T) <= 4 ? 12 : 8) : filter_radius(Filter) == 2 ? 8 : 6;
#endif
}

// With one channel in its first job, it takes the chroma planes of YUV as well.
template <class T, Interpolation Filter, int Channels>
__global__ void __launch_bounds__(tile_side* block_warps, resident_blocks<T, Filter, Channels>())
    staged_kernel(const __grid_constant__ StagedLaunch launch) {
  extern __shared__ uint4 windows[];
  int index = 0;
  if constexpr (Channels == 1) {
#pragma unroll
    for (int j = 1; j < 4; ++j) index += static_cast<int>(blockIdx.y) >= launch.jobs[j].first_block_row;
  }
  const StagedJob& job = launch.jobs[index];
  const int warps_log2 = job.staging.warps_per_tile_log2;
  const int team_size = tile_side << warps_log2;
  const Team team{static_cast<int>(threadIdx.y * tile_side + threadIdx.x) & (team_size - 1), team_size,
                  static_cast<int>(threadIdx.y) >> warps_log2};
  const int column = blockIdx.x * (block_warps >> warps_log2) + team.index;
  const int row = blockIdx.y - job.first_block_row;
  if (column >= job.map.columns) return;

  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(windows));
  if constexpr (Channels == 1) {
    if (job.planes == 2) return TileRows<T, 1, 2, Filter>(launch, job, team, column, row).run(shared);
    if (job.channels == 2) return TileRows<T, 2, 1, Filter>(launch, job, team, column, row).run(shared);
  }
  TileRows<T, Channels, 1, Filter>(launch, job, team, column, row).run(shared);
}

}  // namespace

void launch_staged(StagedLaunch launch, cudaStream_t stream) {
  dim3 grid(0, 0);
  int shared_bytes = 0;
  for (int j = 0; j < 4; ++j) {
    StagedJob& job = launch.jobs[j];
    job.first_block_row = static_cast<int>(grid.y);
    if (j >= launch.job_count) continue;
    const int tiles_per_block = block_warps >> job.staging.warps_per_tile_log2;
    grid.x = std::max<int>(grid.x, (job.map.columns + tiles_per_block - 1) / tiles_per_block);
    grid.y += job.map.rows;
    shared_bytes = std::max(shared_bytes, tiles_per_block * job.planes * job.staging.plane_bytes);
  }
  const int channels = launch.jobs[0].channels;
  const auto kernel = with_filter(launch.filter, [&](auto filter) {
    return with_sample_type(launch.type, [&](auto type) {
      using T = typename decltype(type)::Type;
      constexpr Interpolation chosen = decltype(filter)::value;
      return channels == 4   ? &staged_kernel<T, chosen, 4>
             : channels == 3 ? &staged_kernel<T, chosen, 3>
                             : &staged_kernel<T, chosen, 1>;
    });
  });
  // A row's last load of whole words may pass its end.
  kernel<<<grid, dim3(tile_side, block_warps), shared_bytes + chunk_bytes, stream>>>(launch);
  check(cudaGetLastError(), "launch a kernel");
}

}  // namespace undistort::cuda
