#include <algorithm>

#include "cuda/runtime.h"
#include "cuda/staged_kernel.h"
#include "cuda/staged_sampler.cuh"

namespace undistort::cuda {
namespace {

// Steps down a column's curve two rows at a time, with three additions. The row between is taken to lie half-way, which
// Route allows only where that is true to 0.002 px; the error is shared between the two rows.
class ColumnWalk {
 public:
  __device__ __forceinline__ ColumnWalk(const scalar::ColumnCurve& curve, float v, float bias) {
    const float bend = fmaf(3 * curve.terms[3], v, curve.terms[2]);
    value_ = fmaf(bend, -0.5F, curve.value(v) + bias);
    third_ = 48 * curve.terms[3];
    second_ = fmaf(8, bend, third_);
    first_ = fmaf(2, curve.slope(v), fmaf(4, bend, 5 * curve.terms[3]));
  }

  __device__ __forceinline__ float at(int row) const { return row == 0 ? value_ : fmaf(first_, 0.5F, value_); }

  __device__ __forceinline__ void step() {
    value_ += first_;
    first_ += second_;
    second_ += third_;
  }

 private:
  float value_;
  float first_;
  float second_;
  float third_;
};

__device__ __forceinline__ scalar::ColumnCurve lane_curve(const float4* terms) {
  const float4 rows[4] = {terms[0], terms[1], terms[2], terms[3]};
  return scalar::column_curve(&rows[0].x, threadIdx.x - tile_centre);
}

// One warp's rows of one tile. Without TakesAll, there is one frame and it is aligned to chunks.
template <class T, int Channels, int Planes, Interpolation Filter, bool TakesAll>
class TileRows {
 public:
  __device__ __forceinline__ TileRows(const StagedLaunch& launch, const StagedJob& job, const Team& team, int column,
                                      int row)
      : launch_(launch),
        job_(job),
        team_(team),
        tile_(job.map.tiles[row * job.map.columns + column]),
        row_count_(tile_side >> job.staging.warps_per_tile_log2),
        first_row_((team.rank >> 5) * row_count_),
        x_(column * tile_side + threadIdx.x),
        y_(row * tile_side + first_row_) {
    *reinterpret_cast<uint4*>(&header_) = __ldg(reinterpret_cast<const uint4*>(&tile_.header));
  }

  __device__ __forceinline__ void run(unsigned shared) const {
    __shared__ float4 all_terms[block_warps][8];
    float4* terms = all_terms[team_.index];
    if (team_.rank < 8) __pipeline_memcpy_async(terms + team_.rank, tile_.x + 4 * team_.rank, chunk_bytes);
    const Window window(job_, header_, team_, shared + team_.index * Planes * job_.staging.plane_bytes,
                        source_offset());
    const auto route = static_cast<Route>(header_.route);
    if (route > Route::edge) return run_rarer_routes(route, window, terms);

    if (route == Route::interior && !copies_words()) {
      window.template start_copy<true>();
      window.finish_copy();
    } else {
      start_checked_copy(window);
      window.finish_copy();
      window.repeat_edges();
    }
    walk(lane_curve(terms), lane_curve(terms + 4), window.corner());
  }

 private:
  using P = Pixel<T, Channels>;
  using Window = StagedWindow<P, Planes, filter_radius(Filter)>;
  using PixelSampler = SamplerFor<T, Channels, Filter>;
  static constexpr float bias = position_bias + PixelSampler::rounding;
  static constexpr int code_byte = PixelSampler::code_byte;
  static constexpr bool is_light = filter_radius(Filter) == 1 && sizeof(P) <= 4;
  static constexpr int rows_at_once = !is_light ? 2 : sizeof(P) * Planes == 1 ? 8 : 4;

  __device__ __forceinline__ bool copies_words() const { return TakesAll && launch_.copies_words; }
  __device__ __forceinline__ void start_checked_copy(const Window& window) const {
    if (copies_words()) return window.template start_copy<false, true>();
    window.template start_copy<false>();
  }

  __device__ __forceinline__ static unsigned frame() { return TakesAll ? blockIdx.z : 0; }
  __device__ __forceinline__ std::ptrdiff_t source_offset() const { return frame() * launch_.stack.source_stride; }

  __device__ __forceinline__ void run_rarer_routes(Route route, const Window& window, const float4* terms) const {
    if (route == Route::checked) start_checked_copy(window);
    if (header_.kind == TileKind::dense) prefetch_positions();
    window.finish_copy();
    if (route == Route::elsewhere) return;
    if (header_.kind == TileKind::fill) return fill();
    constexpr int rows = filter_radius(Filter) == 1 ? 4 : 1;
    if (route == Route::unstaged) {
      return check_each_pixel<rows>(terms, [&](float x, float y, unsigned* codes) { read_global(x, y, codes); });
    }
    window.repeat_edges();
    check_each_pixel<rows>(
        terms, [&](float x, float y, unsigned* codes) { read_shared(window.corner(), x + bias, y + bias, codes); });
  }

  __device__ __forceinline__ const float* stored_positions(int row) const {
    return job_.map.dense_arrays(header_) + (first_row_ + row) * tile_side;
  }

  // A lane for each 32 bytes of this warp's rows.
  __device__ __forceinline__ void prefetch_positions() const {
#pragma unroll 1
    for (int at = 8 * threadIdx.x; at < row_count_ * tile_side; at += 8 * tile_side) {
      asm volatile("prefetch.global.L1 [%0];" ::"l"(stored_positions(0) + at));
      asm volatile("prefetch.global.L1 [%0];" ::"l"(stored_positions(0) + at + tile_area));
    }
  }

  __device__ __forceinline__ void read_shared(unsigned corner, float x, float y, unsigned* codes) const {
    const int pitch = job_.staging.pitch;
    const unsigned whole_parts = __byte_perm(__float_as_uint(x), __float_as_uint(y), 0x62);
    const unsigned address = __dp2a_lo(static_cast<unsigned>(pitch << 16 | sizeof(P)), whole_parts, corner);
    const PixelSampler sampler(x, y);
#pragma unroll
    for (int p = 0; p < Planes; ++p)
      sampler(launch_, address + p * job_.staging.plane_bytes, pitch, codes + p * Channels);
  }

  __device__ __forceinline__ void read_global(float x, float y, unsigned* codes) const {
    float values[Planes * Channels];
#pragma unroll
    for (int p = 0; p < Planes; ++p) {
      const scalar::ClampedPlane<T> plane{job_.source[p] + source_offset(), job_.source_pitch, job_.source_size,
                                          Channels};
      scalar::sample<Filter, Channels, alignof(P)>(plane, scalar::coordinate(header_.left, x),
                                                   scalar::coordinate(header_.top, y), values + p * Channels);
    }
#pragma unroll
    for (int c = 0; c < Planes * Channels; ++c) {
      codes[c] = std::is_same_v<T, float>
                     ? __float_as_uint(values[c])
                     : code_of<T>(launch_, values[c] * launch_.inverse_stored_high) << 8 * code_byte;
    }
  }

  __device__ __forceinline__ std::uint8_t* first_pixel(int plane) const {
    return row_at(job_.target[plane] + frame() * launch_.stack.output_stride + x_ * static_cast<int>(sizeof(P)), y_,
                  job_.target_pitch);
  }

  __device__ __forceinline__ static unsigned packed_bytes(const unsigned* codes) {
    constexpr int both = 0x40 + 0x11 * code_byte;
    const unsigned low = __byte_perm(codes[0], codes[1], both);
    if constexpr (Channels == 2) return low;
    if constexpr (Channels == 3) return __byte_perm(low, codes[2], 0x410 + 0x100 * code_byte);
    if constexpr (Channels == 4) return __byte_perm(low, __byte_perm(codes[2], codes[3], both), 0x5410);
  }

  __device__ __forceinline__ static void store_pixel(const unsigned* codes, std::uint8_t* to) {
    if constexpr (sizeof(T) == 1 && Channels % 2 == 0) {
      using Word = std::conditional_t<Channels == 2, std::uint16_t, std::uint32_t>;
      *reinterpret_cast<Word*>(to) = static_cast<Word>(packed_bytes(codes));
    } else {
      using Bits = std::conditional_t<std::is_same_v<T, float>, unsigned, T>;
      Pixel<Bits, Channels> pixel;
#pragma unroll
      for (int c = 0; c < Channels; ++c) pixel.channel[c] = static_cast<Bits>(codes[c] >> 8 * code_byte);
      *reinterpret_cast<Pixel<Bits, Channels>*>(to) = pixel;
    }
  }

  // Four RGB pixels are three words: a lane completes its word with its neighbour's bytes, and the fourth rests.
  __device__ __forceinline__ static void store_with_whole_warp(const unsigned* codes, std::uint8_t* to) {
    if constexpr (sizeof(P) == 3) {
      const int place = threadIdx.x % 4;
      const unsigned own = packed_bytes(codes);
      const unsigned word = __byte_perm(own, __shfl_down_sync(~0U, own, 1),
                                        place == 0   ? 0x4210
                                        : place == 1 ? 0x5421
                                                     : 0x6542);
      if (place != 3) *reinterpret_cast<unsigned*>(to) = word;
    } else {
      store_pixel(codes, to);
    }
  }

  __device__ __forceinline__ void walk(const scalar::ColumnCurve& curve_x, const scalar::ColumnCurve& curve_y,
                                       unsigned corner) const {
    ColumnWalk x(curve_x, first_row_ - tile_centre, bias);
    ColumnWalk y(curve_y, first_row_ - tile_centre, bias);
    std::uint8_t* to[Planes];
#pragma unroll
    for (int p = 0; p < Planes; ++p) to[p] = first_pixel(p) + (sizeof(P) == 3 ? threadIdx.x % 4 : 0);
#pragma unroll 1
    for (int row = 0; row < row_count_; row += rows_at_once) {
      // All loads come before the stores, which the compiler would not move them past.
      unsigned codes[rows_at_once][Planes * Channels];
#pragma unroll
      for (int k = 0; k < rows_at_once; ++k) {
        read_shared(corner, x.at(k % 2), y.at(k % 2), codes[k]);
        if (k % 2 == 0) continue;
        x.step();
        y.step();
      }
#pragma unroll
      for (int p = 0; p < Planes; ++p) {
#pragma unroll
        for (int k = 0; k < rows_at_once; ++k, to[p] += job_.target_pitch)
          store_with_whole_warp(codes[k] + p * Channels, to[p]);
      }
    }
  }

  template <int RowsAtOnce, class Read>
  __device__ __forceinline__ void check_each_pixel(const float4* terms, Read read) const {
    if (x_ >= job_.map.size.width) return;
    const scalar::ColumnCurve curve_x = lane_curve(terms);
    const scalar::ColumnCurve curve_y = lane_curve(terms + 4);
    const Limits limits = job_.map.limits.seen_from(header_);
    const int rows = min(row_count_, job_.map.size.height - y_);
#pragma unroll 1
    for (int first = 0; first < rows; first += RowsAtOnce) {
      unsigned codes[RowsAtOnce][Planes * Channels];
#pragma unroll
      for (int k = 0; k < RowsAtOnce; ++k) {
        const float v = first_row_ + first + k - tile_centre;
        const float* stored = stored_positions(first + k) + threadIdx.x;
        const float x = header_.kind == TileKind::dense ? __ldg(stored) : curve_x.value(v);
        const float y = header_.kind == TileKind::dense ? __ldg(stored + tile_area) : curve_y.value(v);
        const bool valid = (header_.kind == TileKind::whole) | scalar::is_within(limits, x, y);
        // Reading the window's corner is safe, and lets the rows overlap where a branch would not.
        read(valid ? x : 0, valid ? y : 0, codes[k]);
#pragma unroll
        for (int c = 0; c < Planes * Channels; ++c) codes[k][c] = valid ? codes[k][c] : job_.fill[c] << 8 * code_byte;
      }
#pragma unroll
      for (int k = 0; k < RowsAtOnce; ++k) {
        if (first + k < rows) store_planes(codes[k], first + k);
      }
    }
  }

  __device__ __forceinline__ void fill() const {
    unsigned codes[Planes * Channels];
#pragma unroll
    for (int c = 0; c < Planes * Channels; ++c) codes[c] = job_.fill[c] << 8 * code_byte;
    const int rows = x_ < job_.map.size.width ? min(row_count_, job_.map.size.height - y_) : 0;
#pragma unroll 1
    for (int row = 0; row < rows; ++row) store_planes(codes, row);
  }

  __device__ __forceinline__ void store_planes(const unsigned* codes, int row) const {
#pragma unroll
    for (int p = 0; p < Planes; ++p) store_pixel(codes + p * Channels, row_at(first_pixel(p), row, job_.target_pitch));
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
  if (Channels * sizeof(T) > 8) return 4;
  return filter_radius(Filter) == 1 ? (Channels * sizeof(T) <= 4 ? 9 : 8) : filter_radius(Filter) == 2 ? 8 : 6;
#endif
}

template <class T, int Channels, int Planes, Interpolation Filter, bool TakesAll>
__device__ __forceinline__ void run_job(const StagedLaunch& launch, const StagedJob& job, int row) {
  extern __shared__ uint4 windows[];
  const int warps_log2 = job.staging.warps_per_tile_log2;
  const int team_size = tile_side << warps_log2;
  const Team team{static_cast<int>(threadIdx.y * tile_side + threadIdx.x) & (team_size - 1), team_size,
                  static_cast<int>(threadIdx.y) >> warps_log2};
  const int column = blockIdx.x * (block_warps >> warps_log2) + team.index;
  if (column >= job.map.columns) return;
  TileRows<T, Channels, Planes, Filter, TakesAll>(launch, job, team, column, row)
      .run(__cvta_generic_to_shared(windows));
}

template <class T, Interpolation Filter, int Channels, bool TakesAll = true>
__global__ void __launch_bounds__(tile_side* block_warps, resident_blocks<T, Filter, Channels>())
    staged_kernel(const __grid_constant__ StagedLaunch launch) {
  if constexpr (Channels == 1) {
    const int row = static_cast<int>(blockIdx.y) - launch.single.map.rows;
    if (row >= 0 && launch.pair.source[1] != nullptr)
      return run_job<T, 1, 2, Filter, TakesAll>(launch, launch.pair, row);
    if (row >= 0) return run_job<T, 2, 1, Filter, TakesAll>(launch, launch.pair, row);
  }
  run_job<T, Channels, 1, Filter, TakesAll>(launch, launch.single, blockIdx.y);
}

}  // namespace

void launch_staged(const StagedLaunch& launch, cudaStream_t stream) {
  dim3 grid(0, 0, launch.stack.count);
  int shared_bytes = 0;
  for (const StagedJob* job : {&launch.single, &launch.pair}) {
    const int tiles_per_block = block_warps >> job->staging.warps_per_tile_log2;
    const int planes = job->source[1] != nullptr ? 2 : 1;
    grid.x = std::max<int>(grid.x, (job->map.columns + tiles_per_block - 1) / tiles_per_block);
    grid.y += job->map.rows;
    shared_bytes = std::max(shared_bytes, tiles_per_block * planes * job->staging.plane_bytes);
  }
  if (grid.y == 0) return;
  const int channels = launch.channels;
  const auto kernel = with_filter(launch.filter, [&](auto filter) {
    return with_sample_type(launch.type, [&](auto type) {
      using T = typename decltype(type)::Type;
      constexpr Interpolation chosen = decltype(filter)::value;
      // Finding its frame would cost the lightest kernel 3 %.
      if constexpr (sizeof(T) < 4 && filter_radius(chosen) <= 2) {
        if (channels == 1 && launch.stack.count == 1 && !launch.copies_words)
          return &staged_kernel<T, chosen, 1, false>;
      }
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
