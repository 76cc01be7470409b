// The second stage: filters one source plane into a strip of floats for each of its channels.

// Two or four neighbouring taps of a row, weighted and summed. The sums are too large by `gain`.
template <class T, int Channels, int Taps>
class RowFilter {
 public:
  static constexpr float gain = 1;

  HWY_INLINE explicit RowFilter(const Real* weights) {
    UNDISTORT_UNROLL
    for (int k = 0; k < Taps; ++k) weights_[k] = weights[k];
  }

  HWY_INLINE void operator()(const std::uint8_t* row, const std::int32_t* offsets, Real* sums) const {
    Real samples[Taps * Channels];
    fetch_samples<T, Taps * Channels>(row, offsets, samples);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) {
      sums[c] = weights_[0] * samples[c];
      UNDISTORT_UNROLL
      for (int k = 1; k < Taps; ++k) sums[c] = mul_add(weights_[k], samples[k * Channels + c], sums[c]);
    }
  }

 private:
  Real weights_[Taps];
};

// Bytes take two taps an instruction, with 14-bit weights.
template <int Channels, int Taps>
class RowFilter<std::uint8_t, Channels, Taps> {
 public:
  static constexpr int weight_bits = 14;
  static constexpr float gain = 1 << weight_bits;

  HWY_INLINE explicit RowFilter(const Real* weights) {
    UNDISTORT_UNROLL
    for (int k = 0; k < Taps / 2; ++k) {
      const Int first = round_to_int(weights[2 * k] * splat(gain));
      const Int second = round_to_int(weights[2 * k + 1] * splat(gain));
      weights_[k] = (first & splat_int(0xffff)) | hn::ShiftLeft<16>(second);
    }
  }

  // Linear weights, straight from a position in fixed point.
  HWY_INLINE explicit RowFilter(Int position) {
    const Int right = hn::ShiftRight<fraction_bits - weight_bits>(position) & splat_int((1 << weight_bits) - 1);
    weights_[0] = (splat_int(1 << weight_bits) - right) | hn::ShiftLeft<16>(right);
  }

  HWY_INLINE void operator()(const std::uint8_t* row, const std::int32_t* offsets, Real* sums) const {
    Int pairs[Channels][Taps / 2];
    fetch_byte_pairs<Channels, Taps>(row, offsets, pairs);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) {
      Int even = hn::Zero(Ints());
      Int odd = hn::Zero(Ints());
      UNDISTORT_UNROLL
      for (int k = 0; k < Taps / 2; ++k) {
        even = hn::ReorderWidenMulAccumulate(Ints(), hn::BitCast(Shorts(), pairs[c][k]),
                                             hn::BitCast(Shorts(), weights_[k]), even, odd);
      }
      sums[c] = to_real(hn::RearrangeToOddPlusEven(even, odd));
    }
  }

 private:
  Int weights_[Taps / 2];
};

using StripValues = float[strip_area];
// Returns the factor by which the values are too large.
using StripSampler = float (*)(const SourceWindow&, const Locations&, Interpolation, StripValues*);

template <class T, int Channels>
float sample_nearest(const SourceWindow& window, const Locations& locations, Interpolation /*filter*/,
                     StripValues* HWY_RESTRICT values) {
  const std::uint8_t* origin = window.origin;
  for (int at = 0; at < strip_area; at += lanes) {
    Real samples[Channels];
    fetch_samples<T, Channels>(origin, locations.offset + at, samples);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) store(samples[c], values[c] + at);
  }
  return 1;
}

template <class T, int Channels, Interpolation Filter>
HWY_INLINE auto row_filter_at(Int position) {
  constexpr int taps = 2 * filter_radius(Filter);
  if constexpr (sizeof(T) == 1 && Filter == Interpolation::linear) {
    return RowFilter<T, Channels, taps>(position);
  } else {
    Real weights[taps];
    tap_weights<Filter>(fraction_of(position), weights);
    return RowFilter<T, Channels, taps>(weights);
  }
}

// Linear and cubic, whose rows are one group of taps.
template <class T, int Channels, Interpolation Filter>
float sample_short(const SourceWindow& window, const Locations& locations, Interpolation /*filter*/,
                   StripValues* HWY_RESTRICT values) {
  constexpr int radius = filter_radius(Filter);
  const std::ptrdiff_t pitch = window.pitch;
  const std::uint8_t* first_tap = window.origin - (radius - 1) * (pitch + window.pixel_bytes);
  for (int at = 0; at < strip_area; at += lanes) {
    const auto row_filter = row_filter_at<T, Channels, Filter>(load(locations.x + at));
    Real down[2 * radius];
    tap_weights<Filter>(fraction_of(load(locations.y + at)), down);
    Real totals[Channels];
    UNDISTORT_UNROLL
    for (int j = 0; j < 2 * radius; ++j) {
      Real sums[Channels];
      row_filter(first_tap + j * pitch, locations.offset + at, sums);
      UNDISTORT_UNROLL
      for (int c = 0; c < Channels; ++c) totals[c] = j == 0 ? down[j] * sums[c] : mul_add(down[j], sums[c], totals[c]);
    }
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) store(totals[c], values[c] + at);
  }
  return RowFilter<T, Channels, 2>::gain;
}

// Normalised weights for 2 * radius taps.
template <Interpolation Filter>
HWY_NOINLINE void widened_weights(Real fraction, Real widened_by, int radius, Real* weights) {
  const Real unit = splat(1) / widened_by;
  Real total = splat(0);
  for (int k = 0; k < 2 * radius; ++k) {
    weights[k] = weight_at<Filter>((splat(k + 1 - radius) - fraction) * unit);
    total += weights[k];
  }
  const Real normaliser = splat(1) / total;
  for (int k = 0; k < 2 * radius; ++k) weights[k] *= normaliser;
}

HWY_INLINE void long_weights(Interpolation filter, const float* widened_by, Int position, int radius, Real* weights) {
  const Real fraction = fraction_of(position);
  if (widened_by == nullptr) {
    tap_weights<Interpolation::lanczos>(fraction, weights);
  } else if (filter == Interpolation::linear) {
    widened_weights<Interpolation::linear>(fraction, load(widened_by), radius, weights);
  } else if (filter == Interpolation::cubic) {
    widened_weights<Interpolation::cubic>(fraction, load(widened_by), radius, weights);
  } else {
    widened_weights<Interpolation::lanczos>(fraction, load(widened_by), radius, weights);
  }
}

template <class T, int Channels, int Taps>
HWY_INLINE void add_columns(const std::uint8_t* row, std::ptrdiff_t pitch, const std::int32_t* offsets,
                            const Real* across, const Real* down, int rows, Real* totals) {
  const RowFilter<T, Channels, Taps> row_filter(across);
  for (int j = 0; j < rows; ++j, row += pitch) {
    Real sums[Channels];
    row_filter(row, offsets, sums);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) totals[c] = mul_add(down[j], sums[c], totals[c]);
  }
}

// Lanczos and all widened filters: groups of four columns, and perhaps a last one of two.
template <class T, int Channels>
float sample_long(const SourceWindow& window, const Locations& locations, Interpolation filter,
                  StripValues* HWY_RESTRICT values) {
  constexpr int most_taps = 2 * filter_radius(Interpolation::lanczos) * static_cast<int>(max_widening);
  constexpr int pixel_bytes = Channels * sizeof(T);
  const std::ptrdiff_t pitch = window.pitch;
  const int columns = 2 * window.radius_x;
  const int rows = 2 * window.radius_y;
  const std::uint8_t* first_tap = window.origin - (window.radius_y - 1) * pitch - (window.radius_x - 1) * pixel_bytes;
  Real across[most_taps];
  Real down[most_taps];
  for (int at = 0; at < strip_area; at += lanes) {
    long_weights(filter, window.widened ? locations.widen_x + at : nullptr, load(locations.x + at), window.radius_x, across);
    long_weights(filter, window.widened ? locations.widen_y + at : nullptr, load(locations.y + at), window.radius_y, down);
    Real totals[Channels];
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) totals[c] = splat(0);
    int i = 0;
    for (; i + 4 <= columns; i += 4) {
      add_columns<T, Channels, 4>(first_tap + i * pixel_bytes, pitch, locations.offset + at, across + i, down, rows, totals);
    }
    if (i < columns) {
      add_columns<T, Channels, 2>(first_tap + i * pixel_bytes, pitch, locations.offset + at, across + i, down, rows, totals);
    }
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) store(totals[c], values[c] + at);
  }
  return RowFilter<T, Channels, 2>::gain;
}

inline StripSampler strip_sampler(SampleType type, int channels, Interpolation filter, bool widened) {
  return with_sample_type(type, [&]<class T>(TypeTag<T>) {
    return with_channel_count(channels, [&]<int Channels>(std::integral_constant<int, Channels>) -> StripSampler {
      if (widened || filter == Interpolation::lanczos) return sample_long<T, Channels>;
      if (filter == Interpolation::cubic) return sample_short<T, Channels, Interpolation::cubic>;
      if (filter == Interpolation::linear) return sample_short<T, Channels, Interpolation::linear>;
      return sample_nearest<T, Channels>;
    });
  });
}
