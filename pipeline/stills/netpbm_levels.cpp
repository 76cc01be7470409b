#include "pipeline/stills/netpbm_levels.h"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <algorithm>
#include <charconv>
#include <span>

#include "pipeline/ffmpeg/pixel_formats.h"

namespace undistort {
namespace {

struct MaxvalField {
  int value = 0;
  std::size_t place = 0;
  std::size_t length = 0;
};

int full_scale(int maxval) { return maxval <= UINT8_MAX ? UINT8_MAX : UINT16_MAX; }

// Removes the next word of a header from `text`.
std::string_view take_word(std::string_view& text) {
  constexpr const char* blanks = " \t\r\n";
  const auto skip_to = [&](std::size_t place) { text.remove_prefix(std::min(place, text.size())); };
  for (skip_to(text.find_first_not_of(blanks)); text.starts_with('#'); skip_to(text.find_first_not_of(blanks))) {
    skip_to(text.find('\n'));
  }
  const std::string_view word = text.substr(0, text.find_first_of(blanks));
  text.remove_prefix(word.size());
  return word;
}

std::optional<MaxvalField> find_maxval(std::string_view file) {
  if (!file.starts_with('P')) return std::nullopt;
  std::string_view rest = file;
  const std::string_view type = take_word(rest);
  if (type == "P7") {
    for (std::string_view word = type; word != "MAXVAL"; word = take_word(rest)) {
      if (word.empty() || word == "ENDHDR") return std::nullopt;
    }
  } else if (type == "P2" || type == "P3" || type == "P5" || type == "P6") {
    take_word(rest);  // The width and the height.
    take_word(rest);
  } else {
    return std::nullopt;
  }
  const std::string_view word = take_word(rest);
  MaxvalField field{.place = static_cast<std::size_t>(word.data() - file.data()), .length = word.size()};
  std::from_chars(word.data(), word.data() + word.size(), field.value);
  const int least = type == "P7" ? 2 : 1;  // Below that, PAM is a bitmap.
  return field.value >= least && field.value <= UINT16_MAX ? std::optional(field) : std::nullopt;
}

// Values above `from` are clipped.
void rescale_samples(std::span<std::uint8_t> bytes, bool big_endian, std::uint32_t from, std::uint32_t to) {
  const auto rescale = [&](std::uint32_t value) { return (std::min(value, from) * to + from / 2) / from; };
  if (to <= UINT8_MAX) {
    std::ranges::transform(bytes, bytes.begin(), rescale);
    return;
  }
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    if (big_endian) {
      AV_WB16(&bytes[at], rescale(AV_RB16(&bytes[at])));
    } else {
      AV_WL16(&bytes[at], rescale(AV_RL16(&bytes[at])));
    }
  }
}

}  // namespace

std::optional<int> unusual_maxval(std::string_view file) {
  const std::optional<MaxvalField> field = find_maxval(file);
  return field && field->value != full_scale(field->value) ? std::optional(field->value) : std::nullopt;
}

std::string with_full_maxval(std::string file) {
  if (const std::optional<MaxvalField> field = find_maxval(file)) {
    file.replace(field->place, field->length, std::to_string(full_scale(field->value)));
  }
  return file;
}

void stretch_levels(AVFrame& frame, int maxval) {
  const AVPixelFormat format = pixel_format_of(frame);
  const std::size_t row_bytes = frame.width * av_pix_fmt_desc_get(format)->comp[0].step;
  for (std::ptrdiff_t y = 0; y < frame.height; ++y) {
    rescale_samples({frame.data[0] + y * frame.linesize[0], row_bytes}, has_flag(format, AV_PIX_FMT_FLAG_BE), maxval,
                    full_scale(maxval));
  }
}

std::string with_maxval(std::string file, int maxval, bool is_stretched) {
  const std::optional<MaxvalField> field = find_maxval(file);
  if (!field || field->value != full_scale(maxval)) return file;
  const std::size_t last_line = file.starts_with("P7") ? file.find("ENDHDR") : field->place;
  const std::span bytes(reinterpret_cast<std::uint8_t*>(file.data()), file.size());
  rescale_samples(bytes.subspan(file.find('\n', last_line) + 1), true, is_stretched ? field->value : maxval, maxval);
  file.replace(field->place, field->length, std::to_string(maxval));
  return file;
}

}  // namespace undistort
