#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace undistort {

// An array in NumPy's .npy format. It borrows the file's bytes.
class NpyArray {
 public:
  // Throws UsageError if the file is damaged.
  explicit NpyArray(std::string_view bytes);

  const std::vector<std::size_t>& shape() const { return shape_; }
  std::size_t count() const { return count_; }
  // False for strings, pickled objects and records.
  bool has_numbers() const { return read_ != nullptr; }
  bool is_pickled() const { return is_pickled_; }
  // Counted with the last index fastest, however the file is ordered.
  double number(std::size_t index) const;
  // The ASCII characters of a string array; empty for any other.
  std::string text() const;
  // What follows a # in the header, which NumPy passes over.
  std::string_view comment() const { return comment_; }

 private:
  std::vector<std::size_t> shape_;
  std::size_t count_ = 1;
  bool is_fortran_order_ = false;
  bool is_big_endian_ = false;
  bool is_text_ = false;
  bool is_pickled_ = false;
  std::size_t item_bytes_ = 0;
  double (*read_)(const char*, bool) = nullptr;
  std::string_view data_;
  std::string_view comment_;
};

// What precedes the data in the file of a float32 array.
std::string npy_float32_header(std::span<const int> shape, std::string_view comment = {});

}  // namespace undistort
