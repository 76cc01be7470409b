// Brings each lane's taps into that lane. Gathers are slow on most processors, so every pixel gets one plain 16-byte
// load, and transposes within 128-bit blocks do the rest.

// One vector's part of Locations::offset.
template <class T>
struct Offsets {
  const std::int32_t* samples;
  HWY_INLINE const std::uint8_t* in(const std::uint8_t* row, int lane) const {
    return row + std::ptrdiff_t{samples[lane]} * std::ptrdiff_t{sizeof(T)};
  }
};

// The loads of `lane` and each fourth one after it, one in each block.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::uint8_t* row, const Offsets<T>& offsets, int lane) {
  if constexpr (hn::MaxLanes(D()) == load_bytes) {
    return hn::LoadU(d, offsets.in(row, lane));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, row, offsets, lane + hn::MaxLanes(half) / 4),
                       load_blocks(half, row, offsets, lane));
  }
}

// `order` lists, for each byte of a block, the byte to take; 0x80 gives zero.
HWY_INLINE Int shuffle_bytes(Int value, const std::array<std::uint8_t, 16>& order) {
  const auto indices = hn::LoadDup128(Bytes(), order.data());
  return hn::BitCast(Ints(), hn::TableLookupBytesOr0(hn::BitCast(Bytes(), value), indices));
}

// Word w holds, in each lane, bytes 4 w to 4 w + 3 from that lane's offset, after `prepare` has seen each load.
// Words that go unused cost nothing.
template <class T, class Prepare>
HWY_INLINE void fetch_words(const std::uint8_t* row, const Offsets<T>& offsets, Prepare prepare, Int* words) {
  const hn::RepartitionToWide<Ints> pairs;
  Int loads[4];
  UNDISTORT_UNROLL
  for (int k = 0; k < 4; ++k) loads[k] = prepare(hn::BitCast(Ints(), load_blocks(Bytes(), row, offsets, k)));
  const auto low_01 = hn::BitCast(pairs, hn::InterleaveLower(Ints(), loads[0], loads[1]));
  const auto low_23 = hn::BitCast(pairs, hn::InterleaveLower(Ints(), loads[2], loads[3]));
  const auto high_01 = hn::BitCast(pairs, hn::InterleaveUpper(Ints(), loads[0], loads[1]));
  const auto high_23 = hn::BitCast(pairs, hn::InterleaveUpper(Ints(), loads[2], loads[3]));
  words[0] = hn::BitCast(Ints(), hn::InterleaveLower(pairs, low_01, low_23));
  words[1] = hn::BitCast(Ints(), hn::InterleaveUpper(pairs, low_01, low_23));
  words[2] = hn::BitCast(Ints(), hn::InterleaveLower(pairs, high_01, high_23));
  words[3] = hn::BitCast(Ints(), hn::InterleaveUpper(pairs, high_01, high_23));
}

struct AsLoaded {
  HWY_INLINE Int operator()(Int value) const { return value; }
};

// `Count` samples in a row from each lane's offset, as floats.
template <class T, int Count>
HWY_INLINE void fetch_samples(const std::uint8_t* row, const Offsets<T>& offsets, Real* samples) {
  constexpr int per_word = 4 / sizeof(T);
  constexpr int bits = 8 * sizeof(T);
  constexpr int loads = (Count + 4 * per_word - 1) / (4 * per_word);
  Int words[4 * loads];
  UNDISTORT_UNROLL
  for (int k = 0; k < loads; ++k) fetch_words(row + k * load_bytes, offsets, AsLoaded(), words + 4 * k);
  UNDISTORT_UNROLL
  for (int k = 0; k < Count; ++k) {
    if constexpr (std::is_same_v<T, float>) {
      samples[k] = hn::BitCast(Reals(), words[k]);
    } else {
      Int sample =
          hn::BitCast(Ints(), hn::ShiftRightSame(hn::BitCast(Words(), words[k / per_word]), k % per_word * bits));
      if (k % per_word != per_word - 1) sample &= splat_int((1 << bits) - 1);
      samples[k] = to_real(sample);
    }
  }
}

// Puts channel c in word c: four taps as bytes, or two as 16-bit numbers.
template <int Channels, int Taps>
struct ByChannel {
  static constexpr std::array<std::uint8_t, 16> order = [] {
    std::array<std::uint8_t, 16> bytes{};
    for (int k = 0; k < 16; ++k) {
      const int tap = k % 4 * Taps / 4;
      bytes[k] = Taps == 2 && k % 2 == 1 ? 0x80 : tap * Channels + k / 4;
    }
    return bytes;
  }();
  HWY_INLINE Int operator()(Int value) const { return shuffle_bytes(value, order); }
};

// Bytes `First` and `Second` of each lane, as two 16-bit numbers.
template <int First, int Second>
HWY_INLINE Int byte_pair(Int word) {
  constexpr std::uint8_t none = 0x80;
  static constexpr std::array<std::uint8_t, 16> order = {First,      none, Second,      none, First + 4,  none,
                                                         Second + 4, none, First + 8,   none, Second + 8, none,
                                                         First + 12, none, Second + 12, none};
  return shuffle_bytes(word, order);
}

// 8-bit taps as pairs of 16-bit numbers: pairs[c][0] holds taps 0 and 1 of channel c, and pairs[c][1] taps 2 and 3.
template <int Channels, int Taps>
HWY_INLINE void fetch_byte_pairs(const std::uint8_t* row, const Offsets<std::uint8_t>& offsets,
                                 Int (*pairs)[Taps / 2]) {
  Int words[4];
  if constexpr (Channels == 2 && Taps == 2) {
    fetch_words(row, offsets, AsLoaded(), words);
    pairs[0][0] = byte_pair<0, 2>(words[0]);
    pairs[1][0] = byte_pair<1, 3>(words[0]);
  } else if constexpr (Channels > 1 && Taps == 2) {
    fetch_words(row, offsets, ByChannel<Channels, Taps>(), words);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) pairs[c][0] = words[c];
  } else {
    fetch_words(row, offsets, std::conditional_t<Channels == 1, AsLoaded, ByChannel<Channels, Taps>>(), words);
    UNDISTORT_UNROLL
    for (int c = 0; c < Channels; ++c) {
      pairs[c][0] = byte_pair<0, 1>(words[c]);
      if constexpr (Taps == 4) pairs[c][1] = byte_pair<2, 3>(words[c]);
    }
  }
}

// Gives the rows of taps under a vector of pixels, in order from row 0, to a RowFilter.
template <class T, int Channels, int Taps>
class LaneRows {
 public:
  HWY_INLINE LaneRows(const std::uint8_t* first_tap, std::ptrdiff_t pitch, const Locations& locations, int at)
      : first_tap_(first_tap), pitch_(pitch), offsets_{locations.offset + at} {}

  HWY_INLINE void fetch(int row, Int (*pairs)[Taps / 2]) const {
    fetch_byte_pairs<Channels, Taps>(first_tap_ + row * pitch_, offsets_, pairs);
  }
  HWY_INLINE void fetch(int row, Real* samples) const {
    fetch_samples<T, Taps * Channels>(first_tap_ + row * pitch_, offsets_, samples);
  }

 private:
  const std::uint8_t* first_tap_;
  std::ptrdiff_t pitch_;
  Offsets<T> offsets_;
};

// The same with a quarter of the loads, where Locations::in_blocks.
template <int Taps>
class BlockRows {
 public:
  HWY_INLINE BlockRows(const std::uint8_t* first_tap, std::ptrdiff_t pitch, const Locations& locations, int at)
      : first_tap_(first_tap), pitch_(pitch), offsets_{locations.offset + at} {
    const Int from_corners = load(locations.from_corner + at);
    starts_lower_ = hn::VecFromMask(Ints(), from_corners > splat_int(0xffff));
    static constexpr std::array<std::uint8_t, 16> column = {0, 0, 0, 0, 4, 4, 4, 4, 8, 8, 8, 8, 12, 12, 12, 12};
    order_ = shuffle_bytes(from_corners, column) + splat_int(static_cast<int>(Taps == 2 ? 0x80018000 : 0x03020100));
    upper_ = taps_in(0);
  }

  HWY_INLINE void fetch(int row, Int (*pairs)[Taps / 2]) {
    const Int lower = taps_in(row + 1);
    const Int taps = hn::IfVecThenElse(starts_lower_, lower, upper_);
    upper_ = lower;
    pairs[0][0] = Taps == 2 ? taps : byte_pair<0, 1>(taps);
    if constexpr (Taps == 4) pairs[0][1] = byte_pair<2, 3>(taps);
  }

 private:
  HWY_INLINE Int taps_in(int row) const {
    const auto bytes = load_blocks(Bytes(), first_tap_ + row * pitch_, offsets_, 0);
    return hn::BitCast(Ints(), hn::TableLookupBytesOr0(bytes, hn::BitCast(Bytes(), order_)));
  }

  const std::uint8_t* first_tap_;
  std::ptrdiff_t pitch_;
  Offsets<std::uint8_t> offsets_;
  Int starts_lower_;
  Int order_;
  Int upper_;
};

template <class T, int Channels, int Taps, bool InBlocks>
using RowsOf = std::conditional_t<InBlocks, BlockRows<Taps>, LaneRows<T, Channels, Taps>>;
