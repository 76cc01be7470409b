#include "app/commands.h"
#include "app/config_file.h"
#include "app/console.h"
#include "app/exit_code.h"
#include "app/progress.h"
#include "app/signals.h"
#include "config/log.h"
#include "pipeline/undistort_file.h"
#include "warp/error.h"

namespace undistort::app {
namespace {

struct FileArguments {
  FileSettings settings;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> masks;
  std::string stats;
  bool stereo = false;
};

FileSettings file_settings(const FileArguments& arguments) {
  FileSettings settings = arguments.settings;
  const std::size_t count = arguments.inputs.size();
  if (count > 1 && !arguments.stereo)
    throw UsageError("give one input, or two with --stereo; `undistort batch` takes many");
  if (count > 2)
    throw UsageError("'" + arguments.inputs[2] + "' would be a third input; repeat -c and -o for each of their files");
  if (arguments.outputs.size() != count) throw UsageError("give one -o for each input");
  if (!arguments.masks.empty() && arguments.masks.size() != count) throw UsageError("give one --mask for each input");
  for (std::size_t i = 0; i < count; ++i) {
    settings.routes.push_back(
        {arguments.inputs[i], arguments.outputs[i], arguments.masks.empty() ? "" : arguments.masks[i]});
  }
  if (arguments.stereo) settings.geometry.stereo = Stereo::side_by_side;
  settings.stats = arguments.stats;
  return settings;
}

FileReport run_with_progress(const FileSettings& settings) {
  const HeldLog held;
  ProgressBar bar;
  const auto on_progress = [&](Progress progress) {
    if (progress.frames == 2) held.release();  // A second frame is the last thing that an output may refuse.
    bar.update(progress);
  };
  FileReport report = undistort_file(settings, {.interrupt = catch_interruptions(), .on_progress = on_progress});
  held.release();
  return report;
}

void announce(const FileReport& report) {
  const RunStats& stats = report.stats;
  if (report.interrupted) {
    std::string kept;
    for (const std::filesystem::path& part : report.partial_outputs)
      kept += (kept.empty() ? "; they are in " : " and ") + part.string();
    throw Error(fmt::format("interrupted after {} frames{}", stats.frames, kept));
  }
  for (const std::string& line : report.damage) logger().error("{}", line);
  logger().info("{} frame{} in {:.2f} s, {:.1f} fps{}", stats.frames, stats.frames == 1 ? "" : "s", stats.seconds,
                stats.fps(), report.damage.empty() ? "" : ": all that could be saved");
  if (!report.damage.empty()) throw CLI::RuntimeError(exit_damaged);
}

}  // namespace

void add_file_command(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("file", "Correct a video, a still or a numbered sequence");
  const auto arguments = std::make_shared<FileArguments>();
  FileSettings& settings = arguments->settings;
  // Each use takes one value, so that an input may follow it.
  const auto add_repeatable = [&](const char* name, std::vector<std::string>& values, const char* type,
                                  const char* help) {
    return command.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
  };

  command.add_option("input", arguments->inputs, "A video, a still, frame-%04d.png, or - for a pipe")
      ->type_name("FILE")
      ->required();
  add_repeatable("-o,--output", arguments->outputs, "FILE",
                 "The same kinds; - is YUV4MPEG, and null discards the frames")
      ->required();
  command.add_flag("--overwrite", settings.overwrite, "Replace existing outputs");
  command.add_flag("--display", settings.display, "Show the frames in a window too");
  add_geometry_options(command, settings.geometry);
  command.add_flag("--stereo", arguments->stereo, "Rectify a pair: two inputs with an -o each, or one side by side");
  add_repeatable("--mask", arguments->masks, "FILE", "Write a picture that is white where the output is not fill");

  command.add_option("--start", settings.selection.start, "Skip this much of the input")->type_name("SECONDS");
  command
      .add_option_function<double>(
          "--duration", [&settings](double seconds) { settings.selection.duration = seconds; }, "Take only this much")
      ->type_name("SECONDS");
  command.add_option("--every", settings.selection.every, "Take every Nth frame")->type_name("N");
  command
      .add_option("--rate", settings.rate, "Frames a second of a sequence or a bare stream (default: its own, or 25)")
      ->type_name("FPS");

  add_codec_options(command, settings);
  add_engine_options(command, settings.engine);
  command.add_option("--stats", arguments->stats, "Write the run's rates and times as JSON")->type_name("FILE");
  add_common_options(command, "file in.mp4 -c camera.yaml -o out.mp4");
  command.callback([arguments, &command] {
    arguments->settings.other_inputs = {config_file(command)};
    announce(run_with_progress(file_settings(*arguments)));
  });
}

}  // namespace undistort::app
