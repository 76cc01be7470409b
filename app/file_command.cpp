#include "app/commands.h"

namespace undistort::app {

void add_file_command(CLI::App& /*program*/) {}

}  // namespace undistort::app
