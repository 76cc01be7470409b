#include <iostream>
#include <memory>

#include "app/commands.h"
#include "app/geometry_options.h"
#include "config/points.h"
#include "config/rig.h"
#include "warp/view/camera_mapping.h"

namespace undistort::app {

void add_points_command(CLI::App& program) {
  struct Options {
    GeometrySettings geometry;
    std::optional<Size> frame_size;
    bool to_source = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *program.add_subcommand(
      "points", "Correct \"x y\" lines from standard input; \"nan nan\" where there is no answer");
  add_lens_options(command, options->geometry);
  add_picture_options(command, options->geometry, options->frame_size);
  command.add_flag("--to-source", options->to_source, "Go the other way, from the output to the source");
  add_common_options(command, "points -c camera.yaml <distorted.txt >corrected.txt");
  command.callback([options] {
    const Rig rig(options->geometry);
    rig.report();
    const Eye eye = rig.eye(options->frame_size);
    ThreadPool pool;
    map_point_lines(options->to_source ? eye : reversed(eye), std::cin, std::cout, pool);
  });
}

}  // namespace undistort::app
