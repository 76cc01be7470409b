// The last stage: rounds a strip of floats and writes it in the output's layout.

// One component of a strip: gain * values.
struct StripChannel {
  const float* values;
  float gain;
};

// Writes `Channels` components that fill the pixels of one plane, the first of which is `target`.
template <class T, int Channels>
void store_plane(const Pass& pass, const PassTarget& target, const StripChannel* channels, std::uint8_t* to,
                 Size size) {
  const hn::Rebind<T, Reals> narrow;
  const hn::CappedTag<T, tile_side> row_part;
  constexpr int part = hn::MaxLanes(row_part);
  alignas(64) T planar[Channels][strip_area];
  for (int c = 0; c < Channels; ++c) {
    const float* values = channels[c].values;
    const Real gain = splat(channels[c].gain);
    const Int high = splat_int(std::is_same_v<T, float> ? 0 : static_cast<int>(target.high));
    const int shift = pass.target_shift;
    UNDISTORT_UNROLL
    for (int at = 0; at < strip_area; at += lanes) {
      const Real value = load(values + at) * gain;
      if constexpr (std::is_same_v<T, float>) {
        store(value, planar[c] + at);
      } else if constexpr (sizeof(T) == 1) {
        hn::StoreU(hn::DemoteTo(narrow, round_to_int(value)), narrow, planar[c] + at);
      } else {
        const Int code = hn::ShiftLeftSame(hn::Min(round_to_int(value), high), shift);
        hn::StoreU(hn::DemoteTo(narrow, code), narrow, planar[c] + at);
      }
    }
  }

  const std::ptrdiff_t pitch = target.pitch;
  for (int y = 0; y < size.height; ++y, to += pitch) {
    T cut_row[tile_side * Channels];
    T* row = size.width == tile_side ? reinterpret_cast<T*>(to) : cut_row;
    for (int x = 0; x < tile_side; x += part) {
      hn::Vec<decltype(row_part)> v[Channels];
      UNDISTORT_UNROLL
      for (int c = 0; c < Channels; ++c) v[c] = hn::LoadU(row_part, planar[c] + y * tile_side + x);
      if constexpr (Channels == 1) hn::StoreU(v[0], row_part, row + x);
      if constexpr (Channels == 2) hn::StoreInterleaved2(v[0], v[1], row_part, row + 2 * x);
      if constexpr (Channels == 3) hn::StoreInterleaved3(v[0], v[1], v[2], row_part, row + 3 * x);
      if constexpr (Channels == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], row_part, row + 4 * x);
    }
    if (row == cut_row) std::memcpy(to, cut_row, sizeof(T) * Channels * size.width);
  }
}

// Writes one component of a plane that another pass shares, as luma and chroma share YUYV.
template <class T>
void store_scattered(const Pass& pass, const PassTarget& target, const StripChannel* channel, std::uint8_t* to,
                     Size size) {
  T packed[strip_area];
  PassTarget strip = target;
  strip.pitch = tile_side * sizeof(T);
  store_plane<T, 1>(pass, strip, channel, reinterpret_cast<std::uint8_t*>(packed), {tile_side, size.height});
  const int step = target.component.step;
  for (int y = 0; y < size.height; ++y) {
    T* row = reinterpret_cast<T*>(to + y * target.pitch) + target.component.offset;
    for (int x = 0; x < size.width; ++x) row[x * step] = packed[y * tile_side + x];
  }
}

struct StripStore {
  void (*write)(const Pass&, const PassTarget&, const StripChannel*, std::uint8_t*, Size);
  int target_count;  // How many it writes.
  int pixel_bytes;
};

inline StripStore strip_store(const Pass& pass, int first_target) {
  const Component& first = pass.targets[first_target].component;
  const auto in_plane = std::count_if(pass.targets, pass.targets + pass.target_count,
                                      [&](const PassTarget& target) { return target.component.plane == first.plane; });
  return with_sample_type(pass.target_type, [&]<class T>(TypeTag<T>) {
    const int pixel_bytes = first.step * sizeof(T);
    if (in_plane != first.step) return StripStore{store_scattered<T>, 1, pixel_bytes};
    return with_channel_count(first.step, [&]<int Channels>(std::integral_constant<int, Channels>) {
      return StripStore{store_plane<T, Channels>, Channels, pixel_bytes};
    });
  });
}

// Where nearest converts nothing, pixels go straight from the window to the output.
using StripCopier = void (*)(const SourceWindow&, const Locations&, std::uint8_t*, std::ptrdiff_t, Size);

template <class T, int Channels>
void copy_strip(const SourceWindow& window, const Locations& locations, std::uint8_t* to, std::ptrdiff_t pitch,
                Size size) {
  constexpr int pixel_bytes = Channels * sizeof(T);
  const std::uint8_t* origin = window.origin;
  for (int y = 0; y < size.height; ++y, to += pitch) {
    std::uint8_t cut_row[tile_side * pixel_bytes];
    std::uint8_t* row = size.width == tile_side ? to : cut_row;
    for (int x = 0, at = y * tile_side; x < tile_side; x += lanes, at += lanes) {
      const Offsets<T> offsets{locations.offset + at};
      UNDISTORT_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        // A pixel of three samples moves as four, and the next covers the spare one.
        const int bytes = Channels == 3 && lane + 1 < lanes ? 4 * sizeof(T) : pixel_bytes;
        std::memcpy(row + (x + lane) * pixel_bytes, offsets.in(origin, lane), bytes);
      }
    }
    if (row == cut_row) std::memcpy(to, cut_row, pixel_bytes * size.width);
  }
}

inline StripCopier strip_copier(const Pass& pass) {
  return with_sample_type(pass.target_type, [&]<class T>(TypeTag<T>) {
    return with_channel_count(
        pass.targets[0].component.step,
        []<int Channels>(std::integral_constant<int, Channels>) -> StripCopier { return copy_strip<T, Channels>; });
  });
}
