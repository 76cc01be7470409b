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

  template <class Rows>
  HWY_INLINE void operator()(Rows& rows, int row, Real* sums) const {
    Real samples[Taps * Channels];
    rows.fetch(row, samples);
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

  template <class Rows>
  HWY_INLINE void operator()(Rows& rows, int row, Real* sums) const {
    Int pairs[Channels][Taps / 2];
    rows.fetch(row, pairs);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) {
      Int sum = dot_pairs(pairs[c][0], weights_[0]);
      if constexpr (Taps == 4) sum += dot_pairs(pairs[c][1], weights_[1]);
      sums[c] = to_real(sum);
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
    fetch_samples<T, Channels>(origin, {locations.offset + at}, samples);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) store(samples[c], values[c] + at);
  }
  return 1;
}

// Adds a group of columns, over `row_count` rows, to each channel's total.
template <class T, int Channels, int Taps, bool InBlocks>
HWY_INLINE void add_columns(RowsOf<T, Channels, Taps, InBlocks> rows, int row_count, const Real* across,
                            const Real* down, Real* totals) {
  const RowFilter<T, Channels, Taps> row_filter(across);
#pragma GCC unroll 4
  for (int j = 0; j < row_count; ++j) {
    Real sums[Channels];
    row_filter(rows, j, sums);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) totals[c] = mul_add(down[j], sums[c], totals[c]);
  }
}

// Linear and cubic, whose rows are one group of taps.
template <class T, int Channels, Interpolation Filter, bool InBlocks>
float sample_short(const SourceWindow& window, const Locations& locations, Interpolation /*filter*/,
                   StripValues* HWY_RESTRICT values) {
  constexpr int taps = 2 * filter_radius(Filter);
  const std::ptrdiff_t pitch = window.pitch;
  const std::uint8_t* first_tap = window.origin - (taps / 2 - 1) * (pitch + window.pixel_bytes);
  for (int at = 0; at < strip_area; at += lanes) {
    const Int x = load(locations.x + at);
    const Int y = load(locations.y + at);
    Real across[taps];
    Real down[taps];
    tap_weights<Filter>(fraction_of(x), across);
    tap_weights<Filter>(fraction_of(y), down);
    Real totals[Channels];
    UNDISTORT_UNROLL
    for (Real& total : totals) total = splat(0);
    add_columns<T, Channels, taps, InBlocks>({first_tap, pitch, locations, at}, taps, across, down, totals);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) store(totals[c], values[c] + at);
  }
  return RowFilter<T, Channels, taps>::gain;
}

// Linear on bytes needs no floats: its four weights come straight from the fractions, and sum to `gain`.
template <int Channels, bool InBlocks>
float sample_linear_bytes(const SourceWindow& window, const Locations& locations, Interpolation /*filter*/,
                          StripValues* HWY_RESTRICT values) {
  constexpr int gain = 0x3fff;
  static constexpr std::array<std::uint8_t, 16> twice = {0, 1, 0, 1, 4, 5, 4, 5, 8, 9, 8, 9, 12, 13, 12, 13};
  const hn::RebindToUnsigned<Shorts> halves;
  const std::uint8_t* origin = window.origin;
  const std::ptrdiff_t pitch = window.pitch;
  for (int at = 0; at < strip_area; at += lanes) {
    const auto right = hn::ShiftRight<2>(hn::BitCast(halves, shuffle_bytes(load(locations.x + at), twice)));
    const auto across = right ^ hn::BitCast(halves, splat_int(gain));
    const auto lower = hn::MulHigh(across, hn::BitCast(halves, shuffle_bytes(load(locations.y + at), twice)));
    RowsOf<std::uint8_t, Channels, 2, InBlocks> rows(origin, pitch, locations, at);
    Int top[Channels][1];
    Int bottom[Channels][1];
    rows.fetch(0, top);
    rows.fetch(1, bottom);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) {
      const Int sum = dot_pairs(top[c][0], hn::BitCast(Ints(), across - lower)) +
                      dot_pairs(bottom[c][0], hn::BitCast(Ints(), lower));
      store(to_real(sum), values[c] + at);
    }
  }
  return gain;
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

// Lanczos and all widened filters: groups of four columns, and perhaps a last one of two.
template <class T, int Channels, bool InBlocks>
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
    long_weights(filter, window.widened ? locations.widen_x + at : nullptr, load(locations.x + at), window.radius_x,
                 across);
    long_weights(filter, window.widened ? locations.widen_y + at : nullptr, load(locations.y + at), window.radius_y,
                 down);
    Real totals[Channels];
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) totals[c] = splat(0);
    int i = 0;
    for (; i + 4 <= columns; i += 4) {
      add_columns<T, Channels, 4, InBlocks>({first_tap + i * pixel_bytes, pitch, locations, at}, rows, across + i, down,
                                            totals);
    }
    if (i < columns) {
      add_columns<T, Channels, 2, InBlocks>({first_tap + i * pixel_bytes, pitch, locations, at}, rows, across + i, down,
                                            totals);
    }
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) store(totals[c], values[c] + at);
  }
  return RowFilter<T, Channels, 2>::gain;
}

template <class T, int Channels, bool InBlocks>
StripSampler strip_sampler(Interpolation filter, bool widened) {
  if (widened || filter == Interpolation::lanczos) return sample_long<T, Channels, InBlocks>;
  if (filter == Interpolation::cubic) return sample_short<T, Channels, Interpolation::cubic, InBlocks>;
  if (filter == Interpolation::nearest) return sample_nearest<T, Channels>;
  if constexpr (sizeof(T) == 1) {
    return sample_linear_bytes<Channels, InBlocks>;
  } else {
    return sample_short<T, Channels, Interpolation::linear, InBlocks>;
  }
}

inline StripSampler strip_sampler(SampleType type, int channels, Interpolation filter, bool widened) {
  return with_sample_type(type, [&]<class T>(TypeTag<T>) {
    return with_channel_count(channels, [&]<int Channels>(std::integral_constant<int, Channels>) {
      return strip_sampler<T, Channels, false>(filter, widened);
    });
  });
}
