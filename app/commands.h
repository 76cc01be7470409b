#pragma once

#include <CLI/CLI.hpp>

#include "pipeline/live/live_settings.h"

namespace undistort::app {

// Each adds a subcommand whose callback does the work. Failures are thrown, and main() gives them their exit codes.
void add_file_command(CLI::App& program);
void add_live_command(CLI::App& program);
void add_batch_command(CLI::App& program);
void add_calibrate_command(CLI::App& program);
void add_inspect_command(CLI::App& program);
void add_points_command(CLI::App& program);
void add_map_command(CLI::App& program);
void add_bench_command(CLI::App& program);

// Options that several subcommands share. The settings must outlive the parse.
// --config, --quiet and --log-level, and an example in the help, given without the program's name.
void add_common_options(CLI::App& command, const std::string& example);
// -c and all that describes the calibration and the view, apart from --stereo.
void add_geometry_options(CLI::App& command, GeometrySettings& settings);
// --decoder, --codec, --codec-option, --pix-fmt and --drop.
void add_codec_options(CLI::App& command, RunSettings& settings);
// --input-format, --frame-size, --timeout and the like, for a camera or a stream.
void add_source_options(CLI::App& command, LiveSettings& settings);
// --backend, --gpu, --interp and the like.
void add_engine_options(CLI::App& command, EngineSettings& settings);

}  // namespace undistort::app
