#include "config/formats/tagged_keys.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "config/document/text.h"
#include "config/formats/opencv_lens.h"
#include "config/formats/values.h"

namespace undistort {
namespace {

using NameWords = std::vector<std::string>;

// Tags that need no separator, as in `mtxl`. Cameras are counted in this order, after those with numbers.
constexpr std::string_view short_tags = "left right l r rgb color depth ir";
constexpr std::string_view focal_stems = "fx fu fc focallength";
constexpr std::size_t most_name_words = 10;

std::string glued_words(std::span<const std::string> words) { return fmt::format("{}", fmt::join(words, "")); }

bool is_filler(std::string_view word) { return word == "cam" || word == "camera"; }

bool is_tag_stem(std::string_view word) {
  return is_among(word, matrix_keys) || is_among(word, distortion_keys) ||
         is_among(word, "fx fy cx cy r p rectification projection");
}

// The words of a key. Fillers are left out, since one file may have both `left_camera_matrix` and `left_dist`; but
// they are the tag of `cam_fx`, which has no other.
NameWords tag_words(const Field& field, bool keeps_fillers) {
  NameWords words;
  for (const std::string& word : name_words(field.name())) {
    if (is_filler(word) && !keeps_fillers) continue;
    words.push_back(word);
    if (is_tag_stem(word)) continue;
    for (const std::string_view tag : split(short_tags)) {
      if (word.ends_with(tag) && is_tag_stem(word.substr(0, word.size() - tag.size()))) {
        words.back().resize(word.size() - tag.size());
        words.emplace_back(tag);
      } else if (word.starts_with(tag) && is_tag_stem(word.substr(tag.size()))) {
        words.back() = tag;
        words.push_back(word.substr(tag.size()));
      } else {
        continue;
      }
      break;
    }
  }
  return words.size() <= most_name_words ? words : NameWords{};
}

struct CameraTag {
  std::string before;  // The words on each side of the stem.
  std::string after;
  std::string name;
  std::vector<std::pair<const Field*, std::string>> members;  // With their keys, less the tag.
};

bool holds_matrix(const Field& field, std::string_view stem) {
  if (is_among(stem, focal_stems)) return field.count() == (stem == "fc" ? 2 : 1);
  if (!is_among(stem, matrix_keys)) return false;
  // A damaged matrix counts too, so that it is reported; a rotation or a homography does not.
  return field.find("fx") != nullptr || is_camera_matrix(field) || (stem.size() < 4 && field.count() == 9);
}

// The tag of a key that holds a camera's matrix or its focal length.
std::optional<CameraTag> find_tag(const Field& field) {
  for (const bool keeps_fillers : {false, true}) {
    const NameWords all = tag_words(field, keeps_fillers);
    const std::span words(all);
    if (is_among(glued_words(words), matrix_keys)) return std::nullopt;
    for (std::size_t length = std::min<std::size_t>(words.size(), 3); length > 0; --length) {
      for (std::size_t first = 0; first + length <= words.size() && length < words.size(); ++first) {
        if (!holds_matrix(field, glued_words(words.subspan(first, length)))) continue;
        CameraTag tag{glued_words(words.first(first)), glued_words(words.subspan(first + length))};
        tag.name = tag.before + tag.after;
        if (is_derived_name(field.name()) || is_among(tag.name, "x y mm px")) return std::nullopt;
        // OpenCV counts M1 and M2 from 1, which as names would shadow the indices.
        if (parse_number(tag.name))
          tag.name = (has_any(field.key(), "cam" + tag.name)      ? "cam"
                      : has_any(field.key(), "camera" + tag.name) ? "camera"
                                                                  : "M") +
                     tag.name;
        return tag;
      }
    }
  }
  return std::nullopt;
}

using CameraTags = std::map<std::string, CameraTag>;  // By the tag's words.

// Adds the field to the camera whose tag its name has, if any. The longest tag wins, and then one that stands on the
// same side as in the matrix's name: `cam_1_k2` is the first camera's.
void add_to_its_camera(const Field& field, CameraTags& tags) {
  for (const bool keeps_fillers : {false, true}) {
    const NameWords all = tag_words(field, keeps_fillers);
    const std::span words(all);
    // k1 and p2 are coefficients; K1 and P2 are matrices.
    if (words.size() == 2 && words[0].size() == 1 && parse_number(words[1]) && field.count() == 1 &&
        field.key() == glued_words(words))
      return;
    CameraTag* best = nullptr;
    std::string best_key;
    std::size_t best_score = 0;
    const auto consider = [&](const std::string& before, const std::string& key, const std::string& after,
                              bool is_inner) {
      const auto tag = tags.find(before + after);
      if (tag == tags.end() || key.empty() || (is_inner && parse_number(tag->first))) return;
      const std::size_t score = 3 * tag->first.size() + (is_inner ? 0 : tag->second.before == before ? 2 : 1);
      if (score > best_score) std::tie(best, best_key, best_score) = std::tuple(&tag->second, key, score);
    };
    for (std::size_t first = 0; first < words.size(); ++first) {
      for (std::size_t end = first + 1; end <= words.size(); ++end) {
        const std::string before = glued_words(words.first(first));
        const std::string middle = glued_words(words.subspan(first, end - first));
        const std::string after = glued_words(words.subspan(end));
        consider(before, middle, after, false);
        if (!before.empty() && !after.empty()) consider(middle, before + after, "", true);  // image_left_width
      }
    }
    if (best != nullptr) {
      best->members.emplace_back(&field, best_key);
      return;
    }
  }
}

std::pair<std::size_t, double> tag_order(const std::string& words) {
  if (const std::optional<double> number = parse_number(words); number && *number >= 0) return {0, *number};
  const std::vector<std::string_view> usual = split(short_tags);
  return {1 + (std::ranges::find(usual, words) - usual.begin()), 0};
}

// K of shape (N, 3, 3), with N rows of coefficients and perhaps of sizes.
void unstack_cameras(Field& holder) {
  const Field* stack = holder.find_among(matrix_keys);
  const Field* terms = stack != nullptr && stack->count() >= 18 ? find_distortion(holder) : nullptr;
  if (terms == nullptr || stack->count() % 9 != 0 || terms->count() % (stack->count() / 9) != 0 || holder.is_group())
    return;
  const std::size_t count = stack->count() / 9;
  std::vector<std::pair<const Field*, std::vector<double>>> arrays{{stack, stack->numbers()},
                                                                   {terms, terms->numbers()}};
  if (const Field* sizes = holder.find_among(size_keys); sizes != nullptr && sizes->count() == 2 * count)
    arrays.emplace_back(sizes, sizes->numbers());
  for (std::size_t i = 0; i < count; ++i) {
    Field& group = holder.group("cam" + std::to_string(i));
    for (const auto& [field, numbers] : arrays) {
      const std::size_t length = numbers.size() / count;
      group.add(field->name(), fmt::format("{}", fmt::join(std::span(numbers).subspan(i * length, length), " ")));
    }
  }
  holder.move_to_groups({{stack, &holder.group(""), "stack"}});
}

}  // namespace

bool is_derived_name(std::string_view name) {
  return std::ranges::any_of(name_words(name), [](const std::string& word) {
    return has_any(word, "rectif undist optim") ||
           is_among(word,
                    "new newcamera newcam opt rect proj projection inv inverse std stddev error err sigma init initial "
                    "guess prior scaled virtual ideal out output target");
  });
}

void group_cameras(Field& holder) {
  unstack_cameras(holder);
  CameraTags tags;
  std::vector<std::string> order;
  for (const auto& child : holder.children()) {
    // A group that is there already takes the keys that a second file has brought.
    std::optional<CameraTag> tag =
        child->is_group() ? CameraTag{.after = child->text(), .name = child->name()} : find_tag(*child);
    if (!tag || (tag->before.empty() && tag->after.empty())) continue;
    const std::string words = tag->before + tag->after;
    if (tags.emplace(words, std::move(*tag)).second) order.push_back(words);
  }
  const bool has_own_camera = holder.find_among(matrix_keys) != nullptr || holder.find("fx") != nullptr;
  // Beside other cameras, `Camera.fx` is their rectified view.
  if (tags.size() > 1 || has_own_camera) {
    std::erase_if(tags, [](const auto& tag) { return is_filler(tag.first); });
    std::erase_if(order, is_filler);
  }
  if (tags.empty()) return;
  for (const auto& child : holder.children()) {
    // A camera without a tag keeps its own keys: camera_matrix beside camera_fx.
    if (!child->is_group() && !is_among(child->key(), matrix_keys)) add_to_its_camera(*child, tags);
  }

  // Beside a whole camera, a matrix without coefficients is more likely a homography or the like.
  const auto is_whole = [&](const std::string& words) {
    return std::ranges::any_of(tags.at(words).members, [](const auto& member) {
      return is_among(member.second, distortion_keys) || is_among(member.second, "k1 d1 alpha") ||
             has_any(member.second, "dist coef radial");
    });
  };
  if (has_own_camera || std::ranges::any_of(order, is_whole)) {
    std::erase_if(order, [&](const std::string& words) {
      return !is_whole(words) && !parse_number(words) && !is_among(words, short_tags);
    });
  }
  std::ranges::stable_sort(order, {}, tag_order);
  std::vector<Field::Move> moves;
  for (const std::string& words : order) {
    const CameraTag& tag = tags.at(words);
    Field& group = holder.group(tag.name);
    group.set_text(words);
    for (const auto& [field, key] : tag.members) moves.push_back({field, &group, key});
  }
  holder.move_to_groups(moves);
}

}  // namespace undistort
