// The arithmetic of maps and filters, written once for a float on the host, a float on the GPU and a SIMD vector.
// It is included in a namespace that defines Real, splat, mul_add, minimum, maximum, square_root and choose, after
// warp/kernel/filter.h and warp/map/tile.h; a vector's functions must be compiled for its own instruction set.

// A tile's polynomial down one column, as a function of v.
struct ColumnCurve {
  Real terms[4];

  UNDISTORT_SHARED_INLINE Real value(Real v) const {
    return mul_add(mul_add(mul_add(terms[3], v, terms[2]), v, terms[1]), v, terms[0]);
  }
  UNDISTORT_SHARED_INLINE Real slope(Real v) const {
    return mul_add(mul_add(terms[3] * splat(3), v, terms[2] + terms[2]), v, terms[1]);
  }
};

UNDISTORT_SHARED_INLINE ColumnCurve row_of_terms(const float* terms) {
  return {{splat(terms[0]), splat(terms[1]), splat(terms[2]), splat(terms[3])}};
}

// `terms` is Tile::x or Tile::y.
UNDISTORT_SHARED_INLINE ColumnCurve column_curve(const float* terms, Real u) {
  ColumnCurve curve;
  UNDISTORT_UNROLL
  for (int n = 0; n < 4; ++n) curve.terms[n] = row_of_terms(terms + 4 * n).value(u);
  return curve;
}

// How many source pixels along this polynomial's axis one output pixel spans.
UNDISTORT_SHARED_INLINE Real local_scale(const float* terms, Real u, Real v) {
  ColumnCurve sideways;
  UNDISTORT_UNROLL
  for (int n = 0; n < 4; ++n) sideways.terms[n] = row_of_terms(terms + 4 * n).slope(u);
  const Real across = sideways.value(v);
  const Real down = column_curve(terms, u).slope(v);
  return square_root(mul_add(across, across, down * down));
}

// Relative to the same origin as the limits.
UNDISTORT_SHARED_INLINE auto is_within(const Limits& limits, Real x, Real y) {
  const Real inset_x = minimum(x - splat(limits.left), splat(limits.right) - x);
  const Real inset_y = minimum(y - splat(limits.top), splat(limits.bottom) - y);
  return minimum(inset_x, inset_y) >= splat(0);
}

// 1 up to the threshold, then rising twice as fast as the scale until it equals it: no step, so no seam.
UNDISTORT_SHARED_INLINE Real widening(Real scale) {
  const Real ramp = mul_add(scale, splat(2), splat(1 - 2 * antialias_threshold));
  return minimum(maximum(minimum(scale, ramp), splat(1)), splat(max_widening));
}

// The 2 * filter_radius weights, from left to right, for a position `fraction` past the last tap on its left.
template <Interpolation Filter>
UNDISTORT_SHARED_INLINE void tap_weights(Real fraction, Real* weights) {
  if constexpr (Filter == Interpolation::linear) {
    weights[0] = splat(1) - fraction;
    weights[1] = fraction;
  } else {
    constexpr auto table = tap_polynomials<Filter>();
    constexpr int radius = filter_radius(Filter);
    constexpr int count = table[0].size();
    const Real s = fraction - splat(0.5F);
    const Real s2 = s * s;
    UNDISTORT_UNROLL
    for (int tap = 0; tap < radius; ++tap) {
      Real even = splat(table[tap][count - 2]);
      Real odd = splat(table[tap][count - 1]);
      UNDISTORT_UNROLL
      for (int k = count - 4; k >= 0; k -= 2) {
        even = mul_add(even, s2, splat(table[tap][k]));
        odd = mul_add(odd, s2, splat(table[tap][k + 1]));
      }
      weights[tap] = mul_add(odd, s, even);
      weights[2 * radius - 1 - tap] = mul_add(odd, splat(0.5F) - fraction, even);
    }
  }
}

// The filter as a function of a signed distance in its own, perhaps widened, pixels.
template <Interpolation Filter>
UNDISTORT_SHARED_INLINE Real weight_at(Real signed_distance) {
  constexpr auto table = tap_polynomials<Filter>();
  constexpr int radius = filter_radius(Filter);
  constexpr int count = table[0].size();
  const Real distance = maximum(signed_distance, splat(0) - signed_distance);
  Real weight = splat(0);
  UNDISTORT_UNROLL
  for (int tap = 0; tap < radius; ++tap) {
    const Real s = distance - splat(radius - tap - 0.5F);
    Real piece = splat(table[tap][count - 1]);
    UNDISTORT_UNROLL
    for (int k = count - 2; k >= 0; --k) piece = mul_add(piece, s, splat(table[tap][k]));
    weight = choose(s < splat(0.5F), piece, weight);
  }
  return weight;
}
