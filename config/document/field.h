#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace undistort {

// Keys that mean the same, best first, each as simplified() gives it.
using Keys = std::initializer_list<std::string_view>;

// A node of a parsed file, whatever its syntax. Everything that fails throws UsageError, naming the field.
// For one thread at a time.
class Field {
 public:
  Field() = default;
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;

  // For parsers. List items have no name. Throws once the file is too deep or has too many fields.
  Field& add(std::string_view name, std::string_view text = {});
  void add_copy(std::string_view name, const Field& other);
  // A copy that messages call by its own name, but that is found by another key.
  void add_as(std::string_view key, const Field& other);
  void set_text(std::string_view text);

  // For readers of flat files. A group is a child that stands for no key of the file, so paths pass over it.
  struct Move {
    const Field* child;
    Field* group;
    std::string key;  // The one that it is found by from now on.
  };
  // Adds it, unless it is there.
  Field& group(std::string_view name);
  void move_to_groups(const std::vector<Move>& moves);
  bool is_group() const { return is_group_; }

  const std::string& name() const { return name_; }
  const std::string& key() const { return key_; }
  const std::string& text() const { return text_; }
  const Field* parent() const { return parent_; }
  Field* parent() { return parent_; }
  const std::vector<std::unique_ptr<Field>>& children() const { return children_; }
  // "cam0.intrinsics[2]"
  std::string path() const;

  // Null if there is none, or it is null. A key that occurs twice with different values is an error.
  const Field* find(std::string_view key) const;
  const Field* find(Keys keys) const;
  // The same for keys that spaces separate.
  const Field* find_among(std::string_view keys) const;
  const Field& at(std::string_view key) const;
  // This field and those below it that have a child with the key, outermost first.
  std::vector<const Field*> holders_of(std::string_view key) const;

  // The words in a scalar, a nested list or a matrix with `data`, in order.
  std::size_t count() const;
  // Those words as numbers, all finite.
  std::vector<double> numbers() const;
  std::vector<double> numbers(std::size_t expected) const;
  double number() const { return numbers(1)[0]; }
  double positive_number() const;
  double number_or(std::string_view key, double fallback) const;
  // The children's numbers; 0 for those that are absent.
  std::vector<double> numbers_or_zeros(Keys keys) const;
  // The child's text, simplified; empty if there is none.
  std::string word(std::string_view key) const;
  bool is_true() const;

  [[noreturn]] void fail(const std::string& reason) const;

 private:
  void charge(std::size_t bytes);
  bool has_value_of(const Field& other) const;
  const Field& values() const;
  void append_numbers(std::vector<double>& numbers) const;

  std::string name_;
  std::string key_;
  std::string text_;
  Field* parent_ = nullptr;
  bool is_group_ = false;
  std::vector<std::unique_ptr<Field>> children_;
  mutable std::vector<const Field*> by_key_;  // The children, sorted when first searched.
  std::size_t bytes_ = 0;                     // Of the whole tree, in its root.
};

inline constexpr int max_nesting = 64;
inline constexpr const char* too_deep_message = "the file is nested more than 64 deep";
inline constexpr const char* too_many_message = "the file holds too many values to be a calibration";

}  // namespace undistort
