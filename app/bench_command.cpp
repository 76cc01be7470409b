#include <iostream>
#include <memory>

#include "app/commands.h"
#include "app/option_types.h"
#include "config/log.h"
#include "pipeline/machine_bench.h"

namespace undistort::app {

void add_bench_command(CLI::App& program) {
  struct Options {
    std::optional<Size> size;
    EngineSettings engine;
    bool json = false;
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *program.add_subcommand("bench", "Measure this machine's limits, and each stage against them");
  add_size_option(command, "--size", options->size, "The frames' size (default: 3072x2048)");
  command.add_flag("--json", options->json, "Print JSON");
  add_engine_options(command, options->engine);
  add_common_options(command, "bench --size 1920x1080 --interp linear");
  command.callback([options] {
    // The report names the backend, which each of its runs would log again.
    if (logger().level() == spdlog::level::info) logger().set_level(spdlog::level::warn);
    const MachineReport report = measure_machine(options->size.value_or(Size{3072, 2048}), options->engine);
    std::cout << (options->json ? machine_report_json(report) : machine_report_text(report));
  });
}

}  // namespace undistort::app
