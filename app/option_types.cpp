#include "app/option_types.h"

#include <cmath>

#include "config/document/text.h"

namespace undistort::app {

void add_size_option(CLI::App& command, const std::string& name, std::optional<Size>& size, const std::string& help) {
  const auto set = [&size, name](const std::string& text) {
    const std::size_t cross = text.find_first_of("xX");
    const auto side = [&](std::string_view word) {
      const double value = parse_number(word).value_or(0);
      if (cross == std::string::npos || !(value >= 1 && value < 1e9) || value != std::floor(value)) {
        throw CLI::ValidationError(name, "'" + text + "' is not a size such as 1920x1080");
      }
      return static_cast<int>(value);
    };
    size = Size{side(text.substr(0, cross)), side(text.substr(cross + 1))};
  };
  command.add_option_function<std::string>(name, set, help)->type_name("WxH");
}

}  // namespace undistort::app
