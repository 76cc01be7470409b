#include "config/document/field.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

// A list may come inside a string, as Python prints it. A comma within a word stays: it may be a decimal comma.
std::string_view take_number_word(std::string_view& text) {
  std::string_view word;
  do {
    word = take_piece(text, " \t\n[]();");
    if (word.ends_with(',')) word.remove_suffix(1);
  } while (word.empty() && !text.empty());
  return word;
}

}  // namespace

void Field::charge(std::size_t bytes) {
  Field* root = this;
  int depth = 0;
  for (; root->parent_ != nullptr; root = root->parent_) ++depth;
  if (depth > max_nesting) throw UsageError(too_deep_message);
  // YAML's aliases can unfold a small file without bound.
  constexpr std::size_t max_bytes = std::size_t{512} << 20;
  if ((root->bytes_ += bytes) > max_bytes) throw UsageError(too_many_message);
}

Field& Field::add(std::string_view name, std::string_view text) {
  Field& child = *children_.emplace_back(std::make_unique<Field>());
  by_key_.clear();
  child.parent_ = this;
  child.charge(sizeof(Field) + 2 * name.size() + text.size());
  child.name_ = name;
  child.key_ = simplified(name);
  child.text_ = text;
  return child;
}

void Field::add_copy(std::string_view name, const Field& other) {
  const std::size_t count = other.children_.size();
  Field& copy = add(name, other.text_);
  for (std::size_t i = 0; i < count; ++i) copy.add_copy(other.children_[i]->name_, *other.children_[i]);
}

void Field::add_as(std::string_view key, const Field& other) {
  add_copy(other.name_, other);
  children_.back()->key_ = key;
}

void Field::set_text(std::string_view text) {
  charge(text.size());
  text_ = text;
}

Field& Field::group(std::string_view name) {
  for (const auto& child : children_) {
    if (child->is_group_ && child->name_ == name) return *child;
  }
  Field& added = add(name);
  added.key_.clear();
  added.is_group_ = true;
  return added;
}

void Field::move_to_groups(const std::vector<Move>& moves) {
  std::map<const Field*, const Move*> by_child;
  for (const Move& move : moves) by_child.emplace(move.child, &move);
  for (std::unique_ptr<Field>& child : children_) {
    const auto found = by_child.find(child.get());
    if (found == by_child.end()) continue;
    Field& group = *found->second->group;
    child->key_ = found->second->key;
    child->parent_ = &group;
    group.children_.push_back(std::move(child));
    group.by_key_.clear();
  }
  std::erase(children_, nullptr);
  by_key_.clear();
}

std::string Field::path() const {
  if (parent_ == nullptr) return {};
  std::string above = parent_->path();
  if (is_group_) return above;
  if (!name_.empty()) return above + (above.empty() ? "" : ".") + printable(name_);
  const auto& siblings = parent_->children_;
  const auto self = std::find_if(siblings.begin(), siblings.end(), [&](const auto& s) { return s.get() == this; });
  return above + "[" + std::to_string(self - siblings.begin()) + "]";
}

bool Field::has_value_of(const Field& other) const {
  return text_ == other.text_ &&
         std::equal(children_.begin(), children_.end(), other.children_.begin(), other.children_.end(),
                    [](const auto& a, const auto& b) { return a->key_ == b->key_ && a->has_value_of(*b); });
}

const Field* Field::find(std::string_view key) const {
  if (by_key_.empty()) {
    for (const auto& child : children_) by_key_.push_back(child.get());
    std::stable_sort(by_key_.begin(), by_key_.end(), [](const Field* a, const Field* b) { return a->key_ < b->key_; });
  }
  const Field* found = nullptr;
  auto next =
      std::partition_point(by_key_.begin(), by_key_.end(), [&](const Field* child) { return child->key_ < key; });
  for (; next != by_key_.end() && (*next)->key_ == key; ++next) {
    const Field& child = **next;
    if (child.text_.empty() && child.children_.empty()) continue;
    if (found != nullptr && !found->has_value_of(child)) child.fail("given twice, with different values");
    found = &child;
  }
  return found;
}

const Field* Field::find(Keys keys) const {
  for (const std::string_view key : keys) {
    if (const Field* found = find(key)) return found;
  }
  return nullptr;
}

const Field* Field::find_among(std::string_view keys) const {
  for (std::string_view key; !children_.empty() && !(key = take_piece(keys, " ")).empty();) {
    if (const Field* found = find(key)) return found;
  }
  return nullptr;
}

const Field& Field::at(std::string_view key) const {
  const Field* found = find(simplified(key));
  if (found == nullptr) fail(std::string(key) + " is missing");
  return *found;
}

std::vector<const Field*> Field::holders_of(std::string_view key) const {
  std::vector<const Field*> holders;
  if (std::any_of(children_.begin(), children_.end(), [&](const auto& child) { return child->key_ == key; })) {
    holders.push_back(this);
  }
  for (const auto& child : children_) {
    for (const Field* holder : child->holders_of(key)) holders.push_back(holder);
  }
  return holders;
}

const Field& Field::values() const {
  const auto data = std::find_if(children_.begin(), children_.end(), [](const auto& c) { return c->key_ == "data"; });
  return data == children_.end() ? *this : **data;
}

std::size_t Field::count() const {
  const Field& source = values();
  std::size_t total = 0;
  for (std::string_view rest = source.text_; !take_number_word(rest).empty();) ++total;
  for (const auto& child : source.children_) total += std::max<std::size_t>(child->count(), 1);
  return total;
}

void Field::append_numbers(std::vector<double>& numbers) const {
  const Field& source = values();
  std::string_view rest = source.text_;
  for (std::string_view word; !(word = take_number_word(rest)).empty();) {
    const std::optional<double> number = parse_number(word);
    if (!number || !std::isfinite(*number)) source.fail("'" + printable(word) + "' is not a finite number");
    // Far beyond any lens, and small enough that the models' powers stay finite.
    if (std::abs(*number) > 1e15) source.fail(printable(word) + " is impossibly large");
    numbers.push_back(*number);
  }
  for (const auto& child : source.children_) {
    const std::size_t before = numbers.size();
    child->append_numbers(numbers);
    if (numbers.size() == before) child->fail("a number is missing");
  }
}

std::vector<double> Field::numbers() const {
  std::vector<double> result;
  append_numbers(result);
  return result;
}

std::vector<double> Field::numbers(std::size_t expected) const {
  std::vector<double> result = numbers();
  if (result.size() != expected) {
    fail("expected " + std::to_string(expected) + (expected == 1 ? " number" : " numbers") + ", found " +
         std::to_string(result.size()));
  }
  return result;
}

double Field::positive_number() const {
  const double value = number();
  if (value <= 0) fail("must be positive");
  return value;
}

double Field::number_or(std::string_view key, double fallback) const {
  const Field* found = find(key);
  return found != nullptr ? found->number() : fallback;
}

std::vector<double> Field::numbers_or_zeros(Keys keys) const {
  std::vector<double> result;
  for (const std::string_view key : keys) result.push_back(number_or(key, 0));
  return result;
}

std::string Field::word(std::string_view key) const {
  const Field* found = find(key);
  return found != nullptr ? simplified(found->text_) : std::string();
}

bool Field::is_true() const {
  const std::string value = simplified(text_);
  if (value == "true" || value == "yes" || value == "on") return true;
  if (value == "false" || value == "no" || value == "off") return false;
  return number() != 0;
}

void Field::fail(const std::string& reason) const {
  const std::string place = is_group_ ? "camera " + printable(name_) : path();
  throw UsageError(place.empty() ? reason : place + ": " + reason);
}

}  // namespace undistort
