// The vector types, and the shared arithmetic compiled for them. Like the other -inl.h files here, it is included once
// for each instruction set, in that set's namespace, by tile_row.cpp.

namespace hn = hwy::HWY_NAMESPACE;

// A lane is an output pixel.
using Reals = hn::CappedTag<float, 16>;
using Ints = hn::RebindToSigned<Reals>;
using Words = hn::RebindToUnsigned<Reals>;
using Shorts = hn::Repartition<std::int16_t, Reals>;
using Bytes = hn::Repartition<std::uint8_t, Reals>;
using Real = hn::Vec<Reals>;
using Int = hn::Vec<Ints>;
constexpr int lanes = hn::MaxLanes(Reals());

// Tiles are done a few rows at a time, so that what passes between the stages stays in the first-level cache.
constexpr int strip_rows = 8;
constexpr int strip_area = strip_rows * tile_side;

HWY_INLINE Real splat(float value) { return hn::Set(Reals(), value); }
HWY_INLINE Int splat_int(int value) { return hn::Set(Ints(), value); }
HWY_INLINE Real mul_add(Real a, Real b, Real c) { return hn::MulAdd(a, b, c); }
HWY_INLINE Real minimum(Real a, Real b) { return hn::Min(a, b); }
HWY_INLINE Real maximum(Real a, Real b) { return hn::Max(a, b); }
HWY_INLINE Real square_root(Real value) { return hn::Sqrt(value); }
HWY_INLINE Real choose(hn::Mask<Reals> condition, Real yes, Real no) { return hn::IfThenElse(condition, yes, no); }
HWY_INLINE Real load(const float* from) { return hn::LoadU(Reals(), from); }
HWY_INLINE Int load(const std::int32_t* from) { return hn::LoadU(Ints(), from); }
HWY_INLINE void store(Real value, float* to) { hn::StoreU(value, Reals(), to); }
HWY_INLINE void store(Int value, std::int32_t* to) { hn::StoreU(value, Ints(), to); }
HWY_INLINE Real to_real(Int value) { return hn::ConvertTo(Reals(), value); }

// Each lane holds two 16-bit numbers in both vectors; this is the sum of their products.
HWY_INLINE Int dot_pairs(Int a, Int b) {
  Int odd = hn::Zero(Ints());
  const Int even = hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(Shorts(), a), hn::BitCast(Shorts(), b), odd, odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

// For values that fit. Highway's own also saturates, which doubles the cost on x86.
HWY_INLINE Int round_to_int(Real value) {
#if HWY_TARGET == HWY_AVX2
  return Int{_mm256_cvtps_epi32(value.raw)};
#elif HWY_TARGET == HWY_AVX3
  return Int{_mm512_cvtps_epi32(value.raw)};
#else
  return hn::NearestInt(value);
#endif
}

#include "warp/kernel/pixel_math-inl.h"
