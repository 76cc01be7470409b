#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "config/geometry_settings.h"

namespace undistort::app {

// add_geometry_options() without --map. A `positional` name, with its comma, lets the file come without -c.
void add_lens_options(CLI::App& command, GeometrySettings& settings, const std::string& positional = "");
// --frame-size and --stereo left|right, for commands that have no input to tell them.
void add_picture_options(CLI::App& command, GeometrySettings& settings, std::optional<Size>& frame_size);

}  // namespace undistort::app
