#include "app/commands.h"
#include "app/geometry_options.h"
#include "app/option_types.h"
#include "pipeline/geometry/map_export.h"

namespace undistort::app {

void add_geometry_options(CLI::App& command, GeometrySettings& settings) {
  add_lens_options(command, settings);
  const HelpSection section(command, "The calibration");
  command.add_option("--map", settings.map, "Use a stored map (.npy, or an ST map) in place of a calibration")
      ->type_name("FILE");
  settings.read_map_picture = read_st_map;
}

}  // namespace undistort::app
