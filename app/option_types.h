#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "warp/size.h"

namespace undistort::app {

// Lets a word on the command line choose a value.
template <class Target, class Value>
CLI::Option* add_word_option(CLI::App& command, const std::string& name, Target& target,
                             const std::vector<std::pair<std::string, Value>>& words, const std::string& help) {
  const auto set = [&target, words](const std::string& given) {
    for (const auto& word : words) {
      if (word.first == given) target = word.second;
    }
  };
  std::string choices;
  for (const auto& word : words) choices.append(choices.empty() ? "" : "|").append(word.first);
  return command.add_option_function<std::string>(name, set, help)
      ->check(CLI::IsMember(words).description(""))
      ->type_name(choices);
}

// While it lives, new options are listed under this heading.
class HelpSection {
 public:
  HelpSection(CLI::App& command, const std::string& heading)
      : defaults_(*command.option_defaults()), before_(defaults_) {
    defaults_.group(heading);
  }
  ~HelpSection() { defaults_ = std::move(before_); }
  HelpSection(const HelpSection&) = delete;
  HelpSection& operator=(const HelpSection&) = delete;

 private:
  CLI::OptionDefaults& defaults_;
  CLI::OptionDefaults before_;
};

// An option that takes WxH.
void add_size_option(CLI::App& command, const std::string& name, std::optional<Size>& size, const std::string& help);

}  // namespace undistort::app
