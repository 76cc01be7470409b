#include <iostream>
#include <memory>

#include "app/commands.h"
#include "app/config_file.h"
#include "app/geometry_options.h"
#include "pipeline/geometry/inspect.h"

namespace undistort::app {

void add_inspect_command(CLI::App& program) {
  struct Options {
    GeometrySettings geometry;
    InspectSettings report;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command =
      *program.add_subcommand("inspect", "Explain a calibration: what was read, where it is valid, the view");
  add_lens_options(command, options->geometry, "CALIBRATION,");
  add_picture_options(command, options->geometry, options->report.frame_size);
  command.add_flag("--json", options->report.json, "Print JSON");
  command
      .add_option("--picture", options->report.picture,
                  "Draw the distortion grid, the valid region and the view as a PNG")
      ->type_name("FILE");
  command.add_flag("--overwrite", options->report.overwrite, "Replace an existing picture");
  add_common_options(command, "inspect camera.yaml --picture grid.png");
  command.callback([options, &command] {
    options->report.other_inputs = {config_file(command)};
    std::cout << inspect(options->geometry, options->report);
  });
}

}  // namespace undistort::app
