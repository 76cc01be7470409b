#include "app/commands.h"

namespace undistort::app {

void add_bench_command(CLI::App& /*program*/) {}

}  // namespace undistort::app
