#include "app/commands.h"

namespace undistort::app {

void add_inspect_command(CLI::App& /*program*/) {}

}  // namespace undistort::app
