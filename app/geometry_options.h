#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "config/geometry_settings.h"

namespace undistort::app {

// add_geometry_options() without --map.
void add_lens_options(CLI::App& command, GeometrySettings& settings);
// --stereo left|right, for commands that deal with one picture.
void add_eye_option(CLI::App& command, GeometrySettings& settings);
// An option that takes WxH.
void add_size_option(CLI::App& command, const std::string& name, std::optional<Size>& size, const std::string& help);

}  // namespace undistort::app
