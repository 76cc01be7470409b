#include "config/document/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>

#include "config/document/parsers.h"
#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr std::string_view npy_magic = "\x93NUMPY";

template <class Number>
double read_npy_item(const char* data, bool is_big_endian) {
  std::array<char, sizeof(Number)> bytes{};
  std::copy_n(data, bytes.size(), bytes.begin());
  if (is_big_endian) std::reverse(bytes.begin(), bytes.end());
  return static_cast<double>(std::bit_cast<Number>(bytes));
}

}  // namespace

NpyArray::NpyArray(std::string_view bytes) {
  if (bytes.size() < 12 || !bytes.starts_with(npy_magic)) throw UsageError("not a NumPy array");
  const bool is_short = bytes[6] == 1;
  const auto header_bytes = static_cast<std::size_t>(is_short ? read_npy_item<std::uint16_t>(&bytes[8], false)
                                                              : read_npy_item<std::uint32_t>(&bytes[8], false));
  bytes.remove_prefix(is_short ? 10 : 12);
  if (header_bytes > bytes.size()) throw UsageError("the NumPy array is cut short");
  data_ = bytes.substr(header_bytes);

  if (const std::size_t mark = bytes.substr(0, header_bytes).find('#'); mark != std::string_view::npos) {
    comment_ = bytes.substr(mark + 1, header_bytes - mark - 1);
  }

  // The header is a Python dictionary, which is YAML once its tuples are lists.
  std::string literal(bytes.substr(0, header_bytes));
  std::replace(literal.begin(), literal.end(), '(', '[');
  std::replace(literal.begin(), literal.end(), ')', ']');
  Field header;
  parse_yaml(literal, header);
  const std::string& type = header.at("descr").text();
  is_fortran_order_ = header.at("fortran_order").is_true();
  is_big_endian_ = type.starts_with('>');
  const std::string code = simplified(type);
  is_text_ = type.find_first_of("US") == 1;
  is_pickled_ = type.find('O') == 1;

  static const std::map<std::string, double (*)(const char*, bool)> readers{
      {"f4", read_npy_item<float>},         {"f8", read_npy_item<double>},       {"b1", read_npy_item<std::uint8_t>},
      {"i1", read_npy_item<std::int8_t>},   {"i2", read_npy_item<std::int16_t>}, {"i4", read_npy_item<std::int32_t>},
      {"i8", read_npy_item<std::int64_t>},  {"u1", read_npy_item<std::uint8_t>}, {"u2", read_npy_item<std::uint16_t>},
      {"u4", read_npy_item<std::uint32_t>}, {"u8", read_npy_item<std::uint64_t>}};
  const auto reader = readers.find(code);
  if (is_text_ || reader == readers.end()) return;
  read_ = reader->second;
  item_bytes_ = code[1] - '0';

  const Field* shape = header.find("shape");
  for (const double side : shape != nullptr ? shape->numbers() : std::vector<double>{}) {
    if (side < 0) shape->fail("must not be negative");
    if (side * static_cast<double>(count_) > static_cast<double>(data_.size()))
      throw UsageError("the NumPy array is cut short");
    count_ *= shape_.emplace_back(static_cast<std::size_t>(side));
  }
  if (count_ * item_bytes_ > data_.size()) throw UsageError("the NumPy array is cut short");
}

double NpyArray::number(std::size_t index) const {
  if (is_fortran_order_) {
    std::size_t stored = 0;
    for (auto side = shape_.rbegin(); side != shape_.rend(); ++side) {
      stored = stored * *side + index % *side;
      index /= *side;
    }
    index = stored;
  }
  return read_(&data_[index * item_bytes_], is_big_endian_);
}

std::string NpyArray::text() const {
  std::string result(is_text_ ? data_ : "");
  std::erase(result, '\0');
  return result;
}

std::string npy_float32_header(std::span<const int> shape, std::string_view comment) {
  std::string literal = "{'descr': '<f4', 'fortran_order': False, 'shape': (";
  for (const int side : shape) literal += std::to_string(side) + ", ";
  literal += "), }";
  if (!comment.empty()) literal.append(" # ").append(comment);
  constexpr char length = 118;  // Aligns the data to 128 bytes.
  literal.resize(length - 1, ' ');
  return std::string(npy_magic) + std::string{1, 0, length, 0} + literal + '\n';
}

}  // namespace undistort
