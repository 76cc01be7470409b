#include <nlohmann/json.hpp>
#include <utility>

#include "config/document/parsers.h"
#include "config/document/text.h"

namespace undistort {
namespace {

class JsonTreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  explicit JsonTreeBuilder(Field& root) : root_(root) {}

  bool null() override { return scalar({}); }
  bool boolean(bool value) override { return scalar(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return scalar(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return scalar(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return scalar(text); }
  bool string(string_t& value) override { return scalar(value); }
  bool binary(binary_t& /*value*/) override { return scalar({}); }
  bool start_object(std::size_t /*count*/) override { return open(); }
  bool start_array(std::size_t /*count*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_ = name;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    complaint = printable(message.substr(message.find(']') + 2), 160);
    return false;
  }

  std::string complaint;

 private:
  bool scalar(std::string_view text) {
    if (current_ != nullptr) current_->add(std::exchange(key_, {}), text);
    return true;
  }
  bool open() {
    current_ = current_ == nullptr ? &root_ : &current_->add(std::exchange(key_, {}));
    return true;
  }
  bool close() {
    current_ = current_->parent();
    return true;
  }

  Field& root_;
  Field* current_ = nullptr;
  std::string key_;
};

}  // namespace

std::string parse_json(std::string_view text, Field& root) {
  limit_marks(text, ",", 2'000'000);
  JsonTreeBuilder builder(root);
  nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return builder.complaint;
}

}  // namespace undistort
