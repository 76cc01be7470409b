#include <iostream>
#include <new>
#include <span>
#include <system_error>

#include "app/commands.h"
#include "app/config_file.h"
#include "app/console.h"
#include "app/exit_code.h"
#include "config/log.h"
#include "pipeline/ffmpeg/url_secrets.h"
#include "warp/error.h"

namespace undistort::app {
namespace {

int run_command(int argc, char** argv) {
  CLI::App program("Removes lens distortion from video and pictures.", "undistort");
  program.set_version_flag("--version", "undistort " UNDISTORT_VERSION);
  program.require_subcommand(0, 1);
  program.footer(
      "Example: undistort file in.mp4 -c camera.yaml -o out.mp4\nEach command has a --help of its own. The manual is "
      "in docs/, which is installed in share/doc/undistort.");
  add_config_option(program);
  add_file_command(program);
  add_live_command(program);
  add_batch_command(program);
  add_calibrate_command(program);
  add_inspect_command(program);
  add_points_command(program);
  add_map_command(program);
  add_bench_command(program);

  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::RuntimeError& outcome) {
    return outcome.get_exit_code();
  } catch (const CLI::ConfigError& error) {
    throw UsageError(program.get_config_ptr()->as<std::string>() + ": " + error.what());
  } catch (const CLI::ParseError& error) {
    if (program.get_subcommands().empty() && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
      throw UsageError("begin with a command, as in `undistort file in.mp4 -c camera.yaml -o out.mp4` (see --help)");
    }
    throw UsageError(std::string(error.what()) + " (see --help)");
  }
  if (program.get_subcommands().empty()) {
    std::cerr << program.help();
    return exit_usage;
  }
  if (!std::cout.flush()) throw Error("cannot write to standard output");
  return exit_complete;
}

// A message may quote any argument, also a URL that was given in the wrong place.
int report_failure(std::string message, std::span<char*> arguments, int exit_code) {
  for (const std::string_view argument : arguments) {
    const std::size_t start = argument.find("://");
    const std::size_t at = start != argument.npos ? message.find(argument.substr(start)) : argument.npos;
    if (at != argument.npos) message.replace(at, argument.size() - start, public_url(argument.substr(start)));
  }
  logger().error("{}", hide_url_secrets(message));
  return exit_code;
}

}  // namespace
}  // namespace undistort::app

int main(int argc, char** argv) {
  using namespace undistort::app;
  const std::span arguments(argv, argc);
  try {
    attach_console();
    return run_command(argc, argv);
  } catch (const undistort::UsageError& error) {
    return report_failure(error.what(), arguments, exit_usage);
  } catch (const std::bad_alloc&) {
    return report_failure("out of memory", arguments, exit_failed);
  } catch (const std::system_error& error) {
    // How a thread fails to start.
    const bool lacks_room = error.code() == std::errc::resource_unavailable_try_again;
    return report_failure(lacks_room ? "out of memory or threads" : error.what(), arguments, exit_failed);
  } catch (const std::exception& error) {
    return report_failure(error.what(), arguments, exit_failed);
  }
}
