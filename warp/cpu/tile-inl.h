// Takes tiles through the three stages.

class TileWarper {
 public:
  // Each thread keeps its windows, so that their copies need no new memory.
  TileWarper(const Pass& pass, SourceWindow* windows) : pass_(pass), windows_(windows) {
    for (int s = 0; s < pass.source_count; ++s) {
      const Component& component = pass.sources[s].component;
      const auto same_pixels = [&](const PassSource* other) {
        return other->component.plane == component.plane && other->component.step == component.step;
      };
      plane_of_[s] = static_cast<int>(std::find_if(planes_, planes_ + plane_count_, same_pixels) - planes_);
      if (plane_of_[s] == plane_count_) planes_[plane_count_++] = &pass.sources[s];
    }
    for (int p = 0; p < plane_count_; ++p) {
      for (const bool widened : {false, true}) {
        samplers_[p][widened] = strip_sampler(pass.source_type, planes_[p]->component.step, pass.filter, widened);
      }
    }
    for (int t = 0; t < pass.target_count; t += stores_[t].target_count) stores_[t] = strip_store(pass, t);
    if (pass.direct && pass.filter == Interpolation::nearest) copier_ = strip_copier(pass);
  }

  // False, with nothing written, if the tile needs the scalar code.
  bool warp(int column, int row) {
    const Tile& tile = pass_.map.tiles[row * pass_.map.columns + column];
    const TileKind kind = tile.header.kind;
    if (kind != TileKind::fill && !open(tile)) return false;

    const int width = std::min(tile_side, pass_.map.size.width - column * tile_side);
    const int height = std::min(tile_side, pass_.map.size.height - row * tile_side);
    for (int y = 0; y < height; y += strip_rows) {
      const Size strip{width, std::min(strip_rows, height - y)};
      const auto first_pixel = [&](int t) {
        const PassTarget& target = pass_.targets[t];
        return target.data + (row * tile_side + y) * target.pitch + column * tile_side * stores_[t].pixel_bytes;
      };
      if (copier_ != nullptr && kind == TileKind::whole) {
        for (int p = 0, t = 0; p < plane_count_; ++p, t += stores_[t].target_count) {
          locate(p, y);
          copier_(windows_[p], locations_, first_pixel(t), pass_.targets[t].pitch, strip);
        }
        continue;
      }
      if (kind != TileKind::fill) sample(y);
      StripChannel channels[4];
      for (int t = 0; t < pass_.target_count; ++t) channels[t] = finish(t, kind);
      for (int t = 0; t < pass_.target_count; t += stores_[t].target_count) {
        stores_[t].write(pass_, pass_.targets[t], channels + t, first_pixel(t), strip);
      }
    }
    return true;
  }

 private:
  bool open(const Tile& tile) {
    blocks_worked_ = true;
    for (int p = 0; p < plane_count_; ++p) {
      SourceWindow& window = windows_[p];
      if (!window.open(pass_, *planes_[p], tile.header)) return false;
      needs_own_locations_[p] = p == 0 || planes_[p]->regrid != planes_[p - 1]->regrid;
      if (needs_own_locations_[p]) locators_[p].start(pass_, tile, window);
    }
    return true;
  }

  // Planes share what they can with the one before.
  void locate(int p, int first_row) {
    const SourceWindow& window = windows_[p];
    if (needs_own_locations_[p]) {
      locators_[p].locate(first_row, locations_);
    } else if (window.pitch == windows_[p - 1].pitch && window.pixel_bytes == windows_[p - 1].pixel_bytes) {
      return;
    }
    const bool try_blocks = blocks_worked_ && window.pixel_bytes == 1 && pass_.filter != Interpolation::nearest;
    find_addresses(pass_, window, try_blocks, locations_);
    if (try_blocks) blocks_worked_ = locations_.in_blocks;
  }

  void sample(int first_row) {
    for (int p = 0; p < plane_count_; ++p) {
      locate(p, first_row);
      const bool widened = windows_[p].widened;
      const StripSampler sampler =
          locations_.in_blocks ? strip_sampler<std::uint8_t, 1, true>(pass_.filter, widened) : samplers_[p][widened];
      gains_[p] = 1 / sampler(windows_[p], locations_, pass_.filter, sampled_[p]);
    }
  }

  StripChannel source_channel(int s) const {
    return {sampled_[plane_of_[s]][pass_.sources[s].component.offset], gains_[plane_of_[s]]};
  }

  // Converts and fills, where either is needed.
  StripChannel finish(int t, TileKind kind) {
    const PassTarget& target = pass_.targets[t];
    float* result = finished_[t];
    if (kind == TileKind::fill || pass_.source_count == 0) {
      std::fill_n(result, strip_area, kind == TileKind::fill ? target.fill : target.bias);
      return {result, 1};
    }
    StripChannel channel{result, 1};
    if (pass_.direct) {
      channel = {source_channel(t).values, source_channel(t).gain * target.weights[t]};
    } else {
      mix(target, result);
    }
    if (kind == TileKind::whole) return channel;
    for (int at = 0; at < strip_area; at += lanes) {
      const Real value = load(channel.values + at) * splat(channel.gain);
      store(choose(load(locations_.valid + at) > splat(0), value, splat(target.fill)), result + at);
    }
    return {result, 1};
  }

  void mix(const PassTarget& target, float* result) const {
    StripChannel terms[4];
    int count = 0;
    for (int s = 0; s < pass_.source_count; ++s) {
      if (target.weights[s] != 0)
        terms[count++] = {source_channel(s).values, source_channel(s).gain * target.weights[s]};
    }
    const Real bias = splat(target.bias);
    const Real low = splat(target.low);
    const Real high = splat(target.high);
    for (int at = 0; at < strip_area; at += lanes) {
      Real value = bias;
      for (int k = 0; k < count; ++k) value = mul_add(load(terms[k].values + at), splat(terms[k].gain), value);
      store(choose(value < low, low, choose(value > high, high, value)), result + at);  // Keeps a NaN.
    }
  }

  Locations locations_;
  alignas(64) StripValues sampled_[4][4];
  alignas(64) StripValues finished_[4];
  Locator locators_[4];

  const Pass& pass_;
  SourceWindow* windows_;
  // Components that are interleaved are sampled together, as one plane.
  const PassSource* planes_[4] = {};
  int plane_count_ = 0;
  int plane_of_[4] = {};
  StripSampler samplers_[4][2] = {};  // Plain, then widened.
  bool blocks_worked_ = true;         // In this tile so far.
  float gains_[4] = {};
  bool needs_own_locations_[4] = {};
  StripStore stores_[4] = {};
  StripCopier copier_ = nullptr;
};
