#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>

namespace undistort::app {

// CLI11 reads config files only for the program itself, so --config lives there and subcommands fall through to it.
void add_config_option(CLI::App& program);

// The file that --config named for this subcommand, or an empty path.
std::filesystem::path config_file(const CLI::App& command);

}  // namespace undistort::app
