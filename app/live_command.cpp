#include <algorithm>
#include <iostream>

#include "app/commands.h"
#include "app/config_file.h"
#include "app/console.h"
#include "app/exit_code.h"
#include "app/signals.h"
#include "app/status_line.h"
#include "config/log.h"
#include "pipeline/live/list_cameras.h"
#include "pipeline/live/undistort_live.h"
#include "warp/error.h"

namespace undistort::app {
namespace {

struct LiveArguments {
  LiveSettings settings;
  bool lists = false;
};

void print_cameras(const std::string& camera) {
  const std::string text = list_cameras(camera);
  if (text.empty()) logger().info("no camera was found");
  std::cout << text;
}

// "30.0 fps, delay 1.2 ms (p99 1.9), 0 dropped", and whatever is wrong.
std::string describe_live(const LiveReport& report, double fps) {
  const RunStats& stats = report.stats;
  std::string text = fmt::format("{:.1f} fps, delay {:.1f} ms (p99 {:.1f}), {}", fps, stats.latency_p50_ms,
                                 stats.latency_p99_ms, report.drops.text());
  if (report.damaged > 0) text += fmt::format(", {} damaged", report.damaged);
  if (report.reconnections > 0) text += fmt::format(", {} reconnected", report.reconnections);
  return text;
}

// Returns the exit code.
int announce(const LiveReport& report) {
  const RunStats& stats = report.stats;
  show_status_line("");
  logger().info("{} frames in {:.1f} s, {}", stats.frames, stats.seconds, describe_live(report, stats.fps()));
  for (const std::string& shortfall : report.shortfalls) logger().warn("{}", shortfall);
  const auto failed =
      std::ranges::count_if(report.outputs, [](const OutputReport& output) { return !output.failure.empty(); });
  if (failed == std::ssize(report.outputs)) {
    logger().error("every output has failed");
    return exit_failed;
  }
  return failed > 0 || !report.shortfalls.empty() ? exit_damaged : exit_complete;
}

int run_with_status(const LiveSettings& settings) {
  StatusLine line;
  line.postpone();
  const auto show_status = [&](const LiveReport& report, double fps) {
    line.show(report.is_connected ? describe_live(report, fps) : "waiting for the source, " + report.drops.text());
  };
  return announce(undistort_live(
      settings, {.stop = catch_interruptions(), .on_status = show_status, .on_stuck = [](const LiveReport& report) {
                   std::_Exit(announce(report));
                 }}));
}

}  // namespace

void add_live_command(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("live", "Correct a camera or a stream as it comes");
  const auto arguments = std::make_shared<LiveArguments>();
  LiveSettings& settings = arguments->settings;
  const auto add_seconds = [&](const char* name, std::optional<double>& target, const char* help) {
    command
        .add_option_function<double>(
            name, [&target](double seconds) { target = seconds; }, help)
        ->type_name("SECONDS");
  };

  command.add_option("source", settings.source, "/dev/video0, an rtsp, srt, udp, tcp or http URL, a pipe, - or a file")
      ->type_name("SOURCE");
  command.add_flag("--list", arguments->lists, "Show the cameras and their modes");
  command
      .add_option("-o,--output", settings.outputs,
                  "A recording, an rtsp, srt, udp or tcp URL, a pipe, -, a loopback camera or null; repeatable")
      ->type_name("OUTPUT")
      ->allow_extra_args(false);
  command.add_flag("--display", settings.display, "Show the frames in a window");
  add_seconds("--duration", settings.duration, "End after this long");
  add_seconds("--segment", settings.segment, "Record to numbered files of this length");
  command.add_flag("--overwrite", settings.overwrite, "Replace existing outputs");
  add_geometry_options(command, settings.geometry);
  command.add_flag_callback(
      "--stereo", [&settings] { settings.geometry.stereo = Stereo::side_by_side; },
      "Rectify a pair that is side by side");
  add_source_options(command, settings);
  command
      .add_option("--output-format", settings.output_format,
                  "The container of pipes (default: y4m) and sockets (mpegts), such as nut or rawvideo")
      ->type_name("NAME");
  add_codec_options(command, settings);
  command.get_option("--codec")->description("FFmpeg's encoder (default: libx264)");
  command.get_option("--pix-fmt")
      ->description("FFmpeg's pixel format (default: the input's, but 8-bit 4:2:0 for streams)");
  add_engine_options(command, settings.engine);
  command.add_option("--stats", settings.stats, "Write the run's rates, delays and drops as JSON")->type_name("FILE");
  add_common_options(command, "live /dev/video0 -c camera.yaml --display -o recording.mkv");

  command.callback([arguments, &command] {
    if (arguments->lists) return print_cameras(arguments->settings.source);
    if (arguments->settings.source.empty()) throw UsageError("give a source, such as /dev/video0 (see --list)");
    arguments->settings.other_inputs = {config_file(command)};
    if (const int code = run_with_status(arguments->settings); code != exit_complete) throw CLI::RuntimeError(code);
  });
}

}  // namespace undistort::app
