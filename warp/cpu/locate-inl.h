// The first stage: where each pixel of a strip reads from.

constexpr int fraction_bits = 16;
constexpr float fixed_one = 1 << fraction_bits;

struct Locations {
  // In fixed point. Pixels with no source get the window's corner, which is safe to read.
  alignas(64) std::int32_t x[strip_area];
  alignas(64) std::int32_t y[strip_area];
  // Samples from the window's origin to the pixel that the position rounds down to, or to its block's corner.
  alignas(64) std::int32_t offset[strip_area];
  // Four neighbours are a block. They nearly always start within eight columns and two rows of its corner, and can then
  // share their loads if a pixel is one byte.
  alignas(64) std::int32_t from_corner[strip_area];
  // Only for widened filters.
  alignas(64) float widen_x[strip_area];
  alignas(64) float widen_y[strip_area];
  // 1 or 0. Only for tiles that are not whole.
  alignas(64) float valid[strip_area];
  bool in_blocks;
};

HWY_INLINE Real fraction_of(Int fixed) {
  return to_real(fixed & splat_int((1 << fraction_bits) - 1)) * splat(1 / fixed_one);
}

// The pixel that a position rounds down to, as two 16-bit numbers: its column, then its row.
HWY_INLINE Int pixel_of(Int x, Int y) {
  return hn::BitCast(Ints(),
                     hn::OddEven(hn::BitCast(Shorts(), y), hn::BitCast(Shorts(), hn::ShiftRight<fraction_bits>(x))));
}

HWY_INLINE Int least_pairs(Int a, Int b) {
  return hn::BitCast(Ints(), hn::Min(hn::BitCast(Shorts(), a), hn::BitCast(Shorts(), b)));
}

// A loop of its own: within the samplers' loops, this long chain of steps would hold up their loads.
template <bool InBlocks>
bool try_addresses(Int strides, Locations& HWY_RESTRICT out) {
  Int spread = splat_int(0);
  for (int at = 0; at < strip_area; at += lanes) {
    const Int pixels = pixel_of(load(out.x + at), load(out.y + at));
    Int start = pixels;
    if constexpr (InBlocks) {
      start = least_pairs(start, hn::Shuffle2301(start));
      start = least_pairs(start, hn::Shuffle1032(start));
      store(pixels - start, out.from_corner + at);
      spread |= pixels - start;
    }
    store(dot_pairs(start, strides), out.offset + at);
  }
  out.in_blocks = InBlocks;
  return hn::AllTrue(Ints(), hn::AndNot(splat_int(0x10007), spread) == splat_int(0));
}

inline void find_addresses(const Pass& pass, const SourceWindow& window, bool try_blocks, Locations& out) {
  const int size = sample_bytes(pass.source_type);
  const Int strides = splat_int(window.pitch / size * 65536 + window.pixel_bytes / size);
  if (!try_blocks || !try_addresses<true>(strides, out)) try_addresses<false>(strides, out);
}

// A tile's positions, in fixed point from the origin of one source's window.
class Locator {
 public:
  void start(const Pass& pass, const Tile& tile, const SourceWindow& window) {
    tile_ = &tile;
    dense_ = tile.header.kind == TileKind::dense ? pass.map.dense_arrays(tile.header) : nullptr;
    window_ = &window;
    // Nearest rounds where the others round down.
    const float bias = pass.filter == Interpolation::nearest ? 0.5F : 0;
    const Regrid& grid = window.regrid;
    fixed_ = {grid.scale_x * fixed_one, grid.scale_y * fixed_one, (grid.shift_x + bias) * fixed_one,
              (grid.shift_y + bias) * fixed_one};
    const Limits limits = pass.map.limits.seen_from(tile.header);
    limits_ = {limits.left * fixed_.scale_x + fixed_.shift_x, limits.top * fixed_.scale_y + fixed_.shift_y,
               limits.right * fixed_.scale_x + fixed_.shift_x, limits.bottom * fixed_.scale_y + fixed_.shift_y};
    for (int group = 0; group < groups && dense_ == nullptr; ++group) {
      curves_x_[group] = scaled(column_curve(tile.x, u_of(group)), fixed_.scale_x, fixed_.shift_x);
      curves_y_[group] = scaled(column_curve(tile.y, u_of(group)), fixed_.scale_y, fixed_.shift_y);
    }
  }

  void locate(int first_row, Locations& out) const {
    if (tile_->header.kind == TileKind::whole) {
      locate_kind<TileKind::whole>(first_row, out);
    } else if (tile_->header.kind == TileKind::clipped) {
      locate_kind<TileKind::clipped>(first_row, out);
    } else {
      locate_kind<TileKind::dense>(first_row, out);
    }
    if (window_->widened) find_widening(first_row, out);
  }

 private:
  static constexpr int groups = tile_side / lanes;

  static HWY_INLINE Real u_of(int group) { return hn::Iota(Reals(), 0) + splat(group * lanes - tile_centre); }

  static HWY_INLINE ColumnCurve scaled(ColumnCurve curve, float scale, float shift) {
    return {{mul_add(curve.terms[0], splat(scale), splat(shift)), curve.terms[1] * splat(scale),
             curve.terms[2] * splat(scale), curve.terms[3] * splat(scale)}};
  }

  template <TileKind Kind>
  void locate_kind(int first_row, Locations& HWY_RESTRICT out) const {
    const Limits limits = limits_;
    for (int group = 0; group < groups; ++group) {
      const ColumnCurve curve_x = curves_x_[group];
      const ColumnCurve curve_y = curves_y_[group];
      Real v = splat(first_row - tile_centre);
      for (int at = group * lanes; at < strip_area; at += tile_side, v += splat(1)) {
        Real x;
        Real y;
        if constexpr (Kind == TileKind::dense) {
          const float* stored = dense_ + first_row * tile_side + at;
          x = mul_add(load(stored), splat(fixed_.scale_x), splat(fixed_.shift_x));
          y = mul_add(load(stored + tile_area), splat(fixed_.scale_y), splat(fixed_.shift_y));
        } else {
          x = curve_x.value(v);
          y = curve_y.value(v);
        }
        if constexpr (Kind != TileKind::whole) {
          const auto valid = is_within(limits, x, y);
          x = hn::IfThenElseZero(valid, x);
          y = hn::IfThenElseZero(valid, y);
          store(hn::IfThenElseZero(valid, splat(1)), out.valid + at);
        }
        store(round_to_int(x), out.x + at);
        store(round_to_int(y), out.y + at);
      }
    }
  }

  void find_widening(int first_row, Locations& out) const {
    for (int at = 0; at < strip_area; at += lanes) {
      const Real u = u_of(at % tile_side / lanes);
      const int row = first_row + at / tile_side;
      const Real v = splat(row - tile_centre);
      const int stored = first_row * tile_side + at;
      const Real scale_x = dense_ != nullptr ? load(dense_ + 2 * tile_area + stored) : local_scale(tile_->x, u, v);
      const Real scale_y = dense_ != nullptr ? load(dense_ + 3 * tile_area + stored) : local_scale(tile_->y, u, v);
      store(widening(scale_x * splat(window_->regrid.scale_x)), out.widen_x + at);
      store(widening(scale_y * splat(window_->regrid.scale_y)), out.widen_y + at);
    }
  }

  ColumnCurve curves_x_[groups] = {};
  ColumnCurve curves_y_[groups] = {};
  const Tile* tile_ = nullptr;
  const float* dense_ = nullptr;
  const SourceWindow* window_ = nullptr;
  Regrid fixed_;
  Limits limits_;
};
