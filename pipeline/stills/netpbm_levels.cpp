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

// 0 if it is no number from 1 to 65535.
int header_number(std::string_view word) {
  std::uint16_t value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value);
  return value;
}

std::optional<MaxvalField> find_maxval(std::string_view file) {
  const std::optional<NetpbmHeader> header = read_netpbm_header(file);
  const int least = file.starts_with("P7") ? 2 : 1;  // Below that, PAM is a bitmap.
  if (!header || header->maxval < least) return std::nullopt;
  return MaxvalField{header->maxval, static_cast<std::size_t>(header->maxval_text.data() - file.data()),
                     header->maxval_text.size()};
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

std::optional<NetpbmHeader> read_netpbm_header(std::string_view file) {
  if (!file.starts_with('P')) return std::nullopt;
  std::string_view rest = file;
  const std::string_view magic = take_word(rest);
  const char type = magic.size() == 2 ? magic[1] : ' ';
  const auto is = [&](std::string_view types) { return types.find(type) != types.npos; };
  if (!is("1234567FfHh")) return std::nullopt;
  NetpbmHeader header;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  int channels = is("36FH") ? 3 : 1;
  if (type == '7') {
    for (std::string_view word = take_word(rest); word != "ENDHDR"; word = take_word(rest)) {
      if (word.empty()) return std::nullopt;
      if (word == "WIDTH") width = header_number(take_word(rest));
      if (word == "HEIGHT") height = header_number(take_word(rest));
      if (word == "DEPTH") channels = header_number(take_word(rest));
      if (word == "MAXVAL") header.maxval_text = take_word(rest);
    }
  } else {
    width = header_number(take_word(rest));
    height = header_number(take_word(rest));
    if (is("2356")) header.maxval_text = take_word(rest);
    if (is("FfHh")) take_word(rest);  // The scale.
  }
  header.maxval = header_number(header.maxval_text);
  header.samples_start = file.size() - rest.size() + 1;
  const int bytes = is("Ff") ? 4 : is("Hh") || header.maxval > UINT8_MAX ? 2 : 1;
  if (!is("123")) header.sample_bytes = height * (type == '4' ? (width + 7) / 8 : width * channels * bytes);
  return header;
}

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
