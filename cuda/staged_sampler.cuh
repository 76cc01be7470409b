#pragma once

// Filters one pixel from a window in shared memory.
//
// Note: no conversions. The GPU converts between integer and float at an eighth of its speed, so bit patterns stand in.
// - Positions have 128 added. From 128 to 256, a float's third byte is its whole part and its low half the fraction.
// - An integer below 2^24, read as a float, is that integer times 2^-149, and such floats run at full speed.
// - Adding 1.5 * 2^23 to a float leaves it rounded in the low bits.

#include "cuda/staged_window.cuh"
#include "warp/kernel/scalar.h"

namespace undistort::cuda {

inline constexpr float position_bias = 128;
inline constexpr float rounding_bias = 12582912;

__device__ __forceinline__ float fraction_of(float position) {
  return position - __uint_as_float(__float_as_uint(position) & 0xffff0000);
}

// `unit` is the value over the largest that can be stored. The code is in the low bits, with anything above them.
template <class T>
__device__ __forceinline__ unsigned code_of(const StagedLaunch& launch, float unit) {
  const unsigned code = __float_as_uint(fmaf(__saturatef(unit), sizeof(T) == 1 ? 255 : launch.high, rounding_bias));
  return sizeof(T) == 1 ? code : code << launch.shift;
}

template <class T>
__device__ __forceinline__ unsigned bits_of(T sample) {
  if constexpr (std::is_same_v<T, float>) {
    return __float_as_uint(sample);
  } else {
    return sample;
  }
}

// Two 16-bit weights times the low or high two bytes, plus `sum`.
template <bool Signed>
__device__ __forceinline__ unsigned dot_pair(unsigned weights, unsigned bytes, bool high, unsigned sum) {
  if constexpr (!Signed) return high ? __dp2a_hi(weights, bytes, sum) : __dp2a_lo(weights, bytes, sum);
  if (high) {
    asm("dp2a.hi.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  } else {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
  }
  return sum;
}

// Adds a row of 8-bit taps, each pair under one word of `weights`, to each channel's sum. It loads whole words.
template <int Channels, int Pairs, bool Signed>
__device__ __forceinline__ void add_byte_row(unsigned address, int row_offset, const unsigned* weights,
                                             unsigned* sums) {
  constexpr int bytes = 2 * Pairs * Channels;
  constexpr int worst_misalignment = Channels == 4 ? 0 : Channels == 2 ? 2 : 3;
  constexpr int loaded = (bytes + worst_misalignment + 3) / 4;
  unsigned words[loaded + 1] = {};
#pragma unroll
  for (int k = 0; k < loaded; ++k)
    words[k] = shared_at<unsigned>((Channels == 4 ? address : address & ~3U) + row_offset)[k];
#pragma unroll
  for (int k = 0; k < loaded && Channels != 4; ++k) words[k] = __funnelshift_r(words[k], words[k + 1], address * 8);
#pragma unroll
  for (int pair = 0; pair < Pairs; ++pair) {
    const int word = 2 * pair * Channels / 4;
    const int byte = 2 * pair * Channels % 4;
    if constexpr (Channels == 1) {
      sums[0] = dot_pair<Signed>(weights[pair], words[word], byte == 2, sums[0]);
    } else {
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        // One shuffle serves two channels.
        const int first = byte + c / 2 * 2;
        const int order = (first | (first + Channels) << 4) * 0x101 + 0x1100;
        sums[c] = dot_pair<Signed>(weights[pair], __byte_perm(words[word], words[word + 1], order & 0x7777), c % 2 == 1,
                                   sums[c]);
      }
    }
  }
}

struct SamplerDefaults {
  static constexpr float rounding = 0;  // To add to positions first.
  static constexpr int code_byte = 0;   // Where in its word an 8-bit code is left.
};

// A sampler is made for a position, and called for each plane with the address of the first tap.
template <class T, int Channels, Interpolation Filter>
class Sampler : public SamplerDefaults {
 public:
  __device__ __forceinline__ Sampler(float x, float y) {
    scalar::tap_weights<Filter>(fraction_of(x), across_);
    scalar::tap_weights<Filter>(fraction_of(y), down_);
#pragma unroll
    for (float& weight : across_) weight *= is_float ? 1 : 0x1p100F;
  }

  __device__ __forceinline__ void operator()(const StagedLaunch& launch, unsigned address, int pitch,
                                             unsigned* codes) const {
    float totals[Channels];
#pragma unroll
    for (int j = 0; j < taps; ++j) {
      float sums[Channels];
#pragma unroll
      for (int i = 0; i < taps; ++i) {
        const auto pixel = shared_at<Pixel<T, Channels>>(address + j * pitch)[i];
#pragma unroll
        for (int c = 0; c < Channels; ++c) {
          const float term = across_[i] * __uint_as_float(bits_of(pixel.channel[c]));
          sums[c] = i == 0 ? term : sums[c] + term;
        }
      }
#pragma unroll
      for (int c = 0; c < Channels; ++c) totals[c] = j == 0 ? down_[j] * sums[c] : fmaf(down_[j], sums[c], totals[c]);
    }
#pragma unroll
    for (int c = 0; c < Channels; ++c) {
      codes[c] = is_float ? __float_as_uint(totals[c])
                          : code_of<T>(launch, totals[c] * (0x1p49F * launch.inverse_stored_high));
    }
  }

 private:
  static constexpr bool is_float = std::is_same_v<T, float>;
  static constexpr int taps = 2 * filter_radius(Filter);
  float across_[taps];
  float down_[taps];
};

template <class T, int Channels>
struct NearestSampler : SamplerDefaults {
  static constexpr float rounding = 0.5F;

  __device__ __forceinline__ NearestSampler(float /*x*/, float /*y*/) {}

  __device__ __forceinline__ void operator()(const StagedLaunch& /*launch*/, unsigned address, int /*pitch*/,
                                             unsigned* codes) const {
    const auto pixel = *shared_at<Pixel<T, Channels>>(address);
#pragma unroll
    for (int c = 0; c < Channels; ++c) codes[c] = bits_of(pixel.channel[c]);
  }
};

// The result lies between its taps, so it needs no clamp, and scaling it back to a multiple of 2^-149 rounds it.
template <int Channels>
class LinearWordSampler : public SamplerDefaults {
 public:
  __device__ __forceinline__ LinearWordSampler(float x, float y)
      : right_(fraction_of(x) * gain), down_(fraction_of(y)) {}

  __device__ __forceinline__ void operator()(const StagedLaunch& launch, unsigned address, int pitch,
                                             unsigned* codes) const {
    float rows[2][Channels];
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      const auto* pixels = shared_at<Pixel<std::uint16_t, Channels>>(address + j * pitch);
      const auto left = pixels[0];
      const auto right = pixels[1];
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        rows[j][c] = fmaf(__uint_as_float(left.channel[c]), gain - right_, __uint_as_float(right.channel[c]) * right_);
      }
    }
    const float back = __int_as_float(__float_as_int(1 / gain) - (launch.shift << 23));
#pragma unroll
    for (int c = 0; c < Channels; ++c) {
      codes[c] = __float_as_uint(fmaf(rows[1][c] - rows[0][c], down_, rows[0][c]) * back) << launch.shift;
    }
  }

 private:
  static constexpr float gain = 0x1p100F;
  float right_;
  float down_;
};

// Half a code, and the 128 that weights summing to 65535 lose on average.
inline constexpr unsigned half_code = 0x8080;

// Rows are summed as integers, straight from the position's low half, and then blended as floats.
class LinearGraySampler : public SamplerDefaults {
 public:
  static constexpr int code_byte = 2;

  __device__ __forceinline__ LinearGraySampler(float x, float y) : x_(bits_of(x)), down_(fraction_of(y)) {}

  __device__ __forceinline__ void operator()(const StagedLaunch& /*launch*/, unsigned address, int pitch,
                                             unsigned* codes) const {
    float rows[2];
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      const std::uint8_t* row = shared_at<std::uint8_t>(address + j * pitch);
      rows[j] = __uint_as_float(dot_pair<false>(~x_, row[0], false, dot_pair<false>(x_, row[1], false, half_code)));
    }
    codes[0] = __float_as_uint(fmaf(rows[1] - rows[0], down_, rows[0]));
  }

 private:
  unsigned x_;
  float down_;
};

// With fractions of 8 bits, all four weights fit in two words, which every channel shares.
template <int Channels>
class LinearColorSampler {
 public:
  static constexpr float rounding = 1.0F / 512;
  static constexpr int code_byte = 2;

  __device__ __forceinline__ LinearColorSampler(float x, float y) {
    const unsigned right = __byte_perm(bits_of(x), 0, 0x4441);
    const unsigned down = __byte_perm(bits_of(y), 0, 0x4441);
    const unsigned across = right * 0xffff + 256;  // 256 - right, then right.
    weights_[1] = across * down;
    weights_[0] = across * (256 - down) - 1;  // Or 256 * 256 would not fit.
  }

  __device__ __forceinline__ void operator()(const StagedLaunch& /*launch*/, unsigned address, int pitch,
                                             unsigned* codes) const {
#pragma unroll
    for (int c = 0; c < Channels; ++c) codes[c] = half_code;
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      if constexpr (Channels == 2) {  // Loading by the pixel needs no realignment.
        const std::uint16_t* pixels = shared_at<std::uint16_t>(address + j * pitch);
        const unsigned by_channel = __byte_perm(pixels[0], pixels[1], 0x5140);
        codes[0] = dot_pair<false>(weights_[j], by_channel, false, codes[0]);
        codes[1] = dot_pair<false>(weights_[j], by_channel, true, codes[1]);
      } else {
        add_byte_row<Channels, 1, false>(address, j * pitch, weights_ + j, codes);
      }
    }
  }

 private:
  unsigned weights_[2];
};

// Cubic and Lanczos. Rows are summed as integers, with 13-bit weights, on top of the rounding bias: they are then
// floats as they stand.
template <int Channels, Interpolation Filter>
class WideByteSampler : public SamplerDefaults {
 public:
  __device__ __forceinline__ WideByteSampler(float x, float y) {
    float weights[2 * radius];
    scalar::tap_weights<Filter>(fraction_of(x), weights);
    scalar::tap_weights<Filter>(fraction_of(y), down_);
    const auto fixed = [&](int k) { return __float_as_uint(fmaf(weights[k], gain, rounding_bias)); };
#pragma unroll
    for (int pair = 0; pair < radius; ++pair) across_[pair] = __byte_perm(fixed(2 * pair), fixed(2 * pair + 1), 0x5410);
  }

  __device__ __forceinline__ void operator()(const StagedLaunch& launch, unsigned address, int pitch,
                                             unsigned* codes) const {
    float totals[Channels];
#pragma unroll
    for (int j = 0; j < 2 * radius; ++j) {
      unsigned sums[Channels];
#pragma unroll
      for (unsigned& sum : sums) sum = __float_as_uint(rounding_bias);
      add_byte_row<Channels, radius, true>(address, j * pitch, across_, sums);
#pragma unroll
      for (int c = 0; c < Channels; ++c) {
        totals[c] = fmaf(down_[j], __uint_as_float(sums[c]), j == 0 ? -rounding_bias : totals[c]);
      }
    }
#pragma unroll
    for (int c = 0; c < Channels; ++c) codes[c] = code_of<std::uint8_t>(launch, totals[c] * (1 / (255 * gain)));
  }

 private:
  static constexpr int radius = filter_radius(Filter);
  static constexpr float gain = 8192;
  unsigned across_[radius];
  float down_[2 * radius];
};

template <class T, int Channels, Interpolation Filter>
constexpr auto choose_sampler() {
  constexpr bool linear = Filter == Interpolation::linear;
  if constexpr (Filter == Interpolation::nearest) {
    return TypeTag<NearestSampler<T, Channels>>{};
  } else if constexpr (sizeof(T) == 1 && linear) {
    return TypeTag<std::conditional_t<Channels == 1, LinearGraySampler, LinearColorSampler<Channels>>>{};
  } else if constexpr (sizeof(T) == 1) {
    return TypeTag<WideByteSampler<Channels, Filter>>{};
  } else {
    return TypeTag<
        std::conditional_t<sizeof(T) == 2 && linear, LinearWordSampler<Channels>, Sampler<T, Channels, Filter>>>{};
  }
}

template <class T, int Channels, Interpolation Filter>
using SamplerFor = typename decltype(choose_sampler<T, Channels, Filter>())::Type;

}  // namespace undistort::cuda
