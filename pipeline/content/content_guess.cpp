#include "pipeline/content/content_guess.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <string>
#include <tuple>
#include <vector>

namespace undistort {
namespace {

using SampleLine = std::vector<float>;

// A few whole rows and columns, evenly spread. What is not a finite number is 0, which in depth means "unknown".
struct SampleLines {
  std::vector<int> xs;
  std::vector<int> ys;
  std::vector<SampleLine> lines;  // The rows, and then the columns.

  explicit SampleLines(const ConstFrameView& frame)
      : xs(spread(frame.format.size.width)), ys(spread(frame.format.size.height)) {
    const auto at = [&](int x, int y) -> float {
      const std::uint8_t* row = frame.planes[0].row(y);
      if (frame.format.layout->type == SampleType::u8) return row[x];
      if (frame.format.layout->type == SampleType::u16) return reinterpret_cast<const std::uint16_t*>(row)[x];
      const float value = reinterpret_cast<const float*>(row)[x];
      return std::isfinite(value) ? value : 0;
    };
    for (const int y : ys) {
      SampleLine& line = lines.emplace_back(frame.format.size.width);
      for (int x = 0; x < std::ssize(line); ++x) line[x] = at(x, y);
    }
    for (const int x : xs) {
      SampleLine& line = lines.emplace_back(frame.format.size.height);
      for (int y = 0; y < std::ssize(line); ++y) line[y] = at(x, y);
    }
  }

  static std::vector<int> spread(int side) {
    const int count = std::min(side, 48);
    std::vector<int> places(count);
    for (int i = 0; i < count; ++i) places[i] = (2 * i + 1) * side / (2 * count);
    return places;
  }
};

// How often something holds.
struct Tally {
  int hits = 0;
  int count = 0;
  void add(bool hit) {
    hits += hit ? 1 : 0;
    ++count;
  }
  double share() const { return count > 0 ? 1.0 * hits / count : 0; }
};

// Which values there are. A run of equal samples counts once, so that a plain background has little say.
struct ValueSpread {
  std::vector<float> distinct;
  float background = 0;  // The value of the longest run.
  // The 1st, 50th and 99th percentiles of those above zero.
  float low = 0;
  float median = 0;
  float high = 0;

  explicit ValueSpread(const SampleLines& samples) {
    std::ptrdiff_t longest = 0;
    for (const SampleLine& line : samples.lines) {
      for (auto run = line.begin(); run != line.end();) {
        const auto end = std::find_if(run, line.end(), [&](float value) { return value != *run; });
        if (end - run > longest) std::tie(longest, background) = std::pair(end - run, *run);
        distinct.push_back(*run);
        run = end;
      }
    }
    std::ranges::sort(distinct);
    if (const auto first = std::ranges::upper_bound(distinct, 0.0F); first != distinct.end()) {
      const auto percentile = [&](int percent) { return first[(distinct.end() - first) * percent / 100]; };
      low = percentile(1);
      median = percentile(50);
      high = percentile(99);
    }
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  }

  float smallest_step() const {
    float step = INFINITY;
    for (std::size_t i = 1; i < distinct.size(); ++i) step = std::min(step, distinct[i] - distinct[i - 1]);
    return step;
  }
};

// How samples relate to their neighbours.
struct NeighbourTallies {
  Tally flat;      // Of pairs that are not all background: the two are equal.
  Tally clean;     // Of pairs that differ: each side goes on with its own value, with no shade between them.
  Tally terraced;  // Of the same: they differ by the least step, as on a quantised ramp.
  // Among values above zero:
  Tally rough;   // The slope changes by several percent of the value, as in the texture of a photograph.
  Tally smooth;  // The slope changes by little more than rounding, as on a rendered surface.
  Tally sloped;  // The same, of those that differ.
  Tally sheer;   // Of large steps: it is taken at once, where a lens would spread it over several pixels.

  NeighbourTallies(const SampleLines& samples, const ValueSpread& values, bool is_float) {
    const float least_step = values.smallest_step();
    for (const SampleLine& line : samples.lines) {
      for (std::size_t i = 3; i < line.size(); ++i) {
        const float before = line[i - 2] - line[i - 3];
        const float step = line[i - 1] - line[i - 2];
        const float after = line[i] - line[i - 1];
        const float value = line[i - 1];
        if (step != 0 || value != values.background) flat.add(step == 0);
        if (step != 0) {
          // A thin outline leaps back, where a shade would go on and grain would move only a little.
          const auto is_sharp = [&](float next) {
            return next == 0 || (next * step < 0 && std::min(std::abs(next), std::abs(step)) > 8 * least_step);
          };
          clean.add(is_sharp(before) && is_sharp(after) && (before == 0 || after == 0));
          terraced.add(std::abs(step) < 1.5F * least_step);
        }
        if (std::min({line[i - 3], line[i - 2], value, line[i]}) <= 0) continue;

        const float rounding = is_float ? 2e-3F * value : 2;  // Floats may have been stored in 16 bits.
        const float bend = std::abs(after - step);
        const bool is_smooth = bend <= std::max(rounding, 0.2F * std::abs(step));
        rough.add(bend > 0.03F * value + rounding);
        smooth.add(is_smooth);
        if (step != 0) sloped.add(is_smooth);
        if (!is_smooth && std::abs(step) > 0.1F * value) {
          sheer.add(std::max(std::abs(before), std::abs(after)) < 0.15F * std::abs(step));
        }
      }
    }
  }
};

// The share of the frame that is zero with values on all four sides of it. The fill around a picture is not.
double share_of_holes(const SampleLines& samples) {
  const auto is_enclosed = [](const SampleLine& line, int place) {
    const auto has_value = [](float value) { return value > 0; };
    return std::any_of(line.begin(), line.begin() + place, has_value) &&
           std::any_of(line.begin() + place, line.end(), has_value);
  };
  Tally holes;
  for (std::size_t j = 0; j < samples.ys.size(); ++j) {
    for (std::size_t i = 0; i < samples.xs.size(); ++i) {
      const SampleLine& row = samples.lines[j];
      holes.add(row[samples.xs[i]] <= 0 && is_enclosed(row, samples.xs[i]) &&
                is_enclosed(samples.lines[samples.ys.size() + i], samples.ys[j]));
    }
  }
  return holes.share();
}

// Nothing stands at the camera, so depth keeps clear of zero, while a photograph's shadows run down to it. A thermal
// picture keeps clear of it too, but has no holes, and spans only a small part of its own level.
bool looks_like_depth(const SampleLines& samples, const ValueSpread& values, const NeighbourTallies& neighbours) {
  // No photograph has both sheer edges and slopes without grain, unless its few levels hide the grain.
  const bool has_fine_levels = values.high > 4096 * values.smallest_step();
  if (has_fine_levels && neighbours.sheer.hits >= 8 && neighbours.sloped.share() > 0.9) return true;
  const bool keeps_clear_of_zero = values.low > 0.04F * values.median && values.low > 8 * values.smallest_step();
  if (!keeps_clear_of_zero || neighbours.rough.share() > 0.2) return false;
  if (share_of_holes(samples) >= 0.01) return true;
  const bool has_edges = neighbours.sheer.count >= 8;
  return values.low < 0.7F * values.high &&
         (has_edges ? neighbours.sheer.share() > 0.4 : neighbours.smooth.share() > 0.9);
}

// Among images of a few flat regions, distances are far from the small whole numbers that name classes.
bool are_distances(const ValueSpread& values, const PixelLayout& layout) {
  if (layout.type == SampleType::f32) {
    return std::ranges::any_of(values.distinct, [](float value) { return value != std::floor(value); });
  }
  return values.low > 255 && values.low < static_cast<float>((1 << layout.depth) - 1);
}

// In lower case. A word ends at anything but a letter, and before the capital in labelIds.
std::vector<std::string> words_in_name(const std::string& name) {
  std::vector<std::string> words;
  unsigned char before = 0;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) {
      if (std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(c) != 0)) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    before = c;
  }
  return words;
}

// Of several telling words, as in depth_mask, the last one counts. A depth camera takes pictures too: depth_ir.
Content content_of_words(const std::vector<std::string>& words) {
  static const std::set<std::string_view> depth{"depth", "depthmap", "zdepth", "disp", "disparity", "disparities"};
  static const std::set<std::string_view> labels{"label",        "labelid",  "labelmap",  "mask",
                                                 "seg",          "segmap",   "semantic",  "instance",
                                                 "segmentation", "panoptic", "annotation"};
  static const std::set<std::string_view> pictures{"ir", "infra", "infrared", "amplitude", "intensity"};
  Content content = Content::automatic;
  std::string_view before;
  for (const std::string_view word : words) {
    if (content == Content::depth && pictures.contains(word) && before != "to") content = Content::automatic;
    before = word;
    const std::string_view singular = word.substr(0, word.size() - (word.ends_with('s') ? 1 : 0));
    if (depth.contains(word) || depth.contains(singular)) content = Content::depth;
    if (labels.contains(singular)) content = Content::labels;
  }
  return content;
}

}  // namespace

Content content_by_name(const std::filesystem::path& file) {
  const Content own = content_of_words(words_in_name(file.stem()));
  if (own != Content::automatic) return own;
  std::error_code unreachable;
  const std::filesystem::path folder = std::filesystem::absolute(file, unreachable).lexically_normal().parent_path();
  // Such a folder says nothing, and the one above it does, as in depth0/data and masks/train.
  static const std::set<std::vector<std::string>> plain{{}, {"data"}, {"train"}, {"val"}, {"test"}};
  const std::vector<std::string> words = words_in_name(folder.filename());
  return content_of_words(plain.contains(words) ? words_in_name(folder.parent_path().filename()) : words);
}

std::optional<Content> guess_content(const ConstFrameView& frame, Content by_name) {
  const PixelLayout& layout = *frame.format.layout;
  const SampleLines samples(frame);
  const ValueSpread values(samples);
  const std::size_t count = values.distinct.size();
  if (count == 1) return by_name != Content::automatic ? std::optional(by_name) : std::nullopt;

  const NeighbourTallies neighbours(samples, values, layout.type == SampleType::f32);
  const bool is_flat = neighbours.flat.share() > 0.5;
  // Where nearly every sample is far from its neighbours, there is only noise, and no photograph.
  const bool has_texture = neighbours.rough.share() > 0.1 && neighbours.rough.share() < 0.9;
  const bool has_shadows_and_texture = count > 32 && values.low < 0.2F * values.high && has_texture;
  if (by_name == Content::depth && !has_shadows_and_texture) return by_name;
  if (by_name == Content::labels && (count <= 32 || (is_flat && neighbours.clean.share() > 0.3))) return by_name;

  const bool is_ramp = count > 32 && neighbours.terraced.share() > 0.6;
  const bool has_regions = is_flat && neighbours.clean.share() > 0.7 && !is_ramp;
  if (has_regions || count <= 8) {
    // A covered lens gives a few neighbouring values, strewn at random.
    const float span = values.distinct.back() - values.distinct.front();
    if (!has_regions && span < static_cast<float>(count)) return std::nullopt;
    return are_distances(values, layout) ? Content::depth : Content::labels;
  }
  return layout.type != SampleType::u8 && looks_like_depth(samples, values, neighbours) ? Content::depth
                                                                                        : Content::picture;
}

}  // namespace undistort
