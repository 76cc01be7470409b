#include <memory>

#include "app/commands.h"
#include "app/config_file.h"
#include "app/geometry_options.h"
#include "pipeline/geometry/map_export.h"

namespace undistort::app {

void add_map_command(CLI::App& program) {
  struct Options {
    GeometrySettings geometry;
    MapExportSettings files;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *program.add_subcommand("map", "Export the source position of each output pixel");
  command.add_option("-o,--output", options->files.output, "map.npy (H x W x 2 float32) or map.exr (an ST map)")
      ->required()
      ->type_name("FILE");
  add_geometry_options(command, options->geometry);
  add_picture_options(command, options->geometry, options->files.frame_size);
  command.add_option("--mask", options->files.mask, "Also write the valid-pixel mask")->type_name("FILE");
  command.add_flag("--overwrite", options->files.overwrite, "Replace existing files");
  add_common_options(command, "map -c camera.yaml -o map.npy");
  command.callback([options, &command] {
    options->files.other_inputs = {config_file(command)};
    export_map(options->geometry, options->files);
  });
}

}  // namespace undistort::app
