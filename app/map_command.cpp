#include "app/commands.h"

namespace undistort::app {

void add_map_command(CLI::App& /*program*/) {}

}  // namespace undistort::app
