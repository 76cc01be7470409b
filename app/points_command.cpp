#include "app/commands.h"

namespace undistort::app {

void add_points_command(CLI::App& /*program*/) {}

}  // namespace undistort::app
