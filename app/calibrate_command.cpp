#include <iostream>

#include "app/commands.h"
#include "app/config_file.h"
#include "app/exit_code.h"
#include "app/option_types.h"
#include "app/progress.h"
#include "app/signals.h"
#include "config/log.h"
#include "pipeline/calibrate.h"
#include "warp/error.h"

namespace undistort::app {
namespace {

struct CalibrateArguments {
  CalibrateSettings settings;
  std::optional<Size> corners;
  std::vector<std::string> outputs;
  std::string board_file;
};

CalibrateReport run_with_advice(const CalibrateSettings& settings) {
  ProgressBar bar;
  StatusLine line(2);
  const auto show_advice = [&](const std::string& advice) {
    line.show(line.is_on_terminal() ? advice + " (Ctrl-C finishes)" : advice);
  };
  // The signals first, since OpenCV's libraries may start threads.
  const CalibrateControl control{catch_interruptions(), [&](Progress progress) { bar.update(progress); }, show_advice};
  return load_calibrator().calibrate(settings, control);
}

void run_calibrate(CalibrateArguments& arguments, bool prints_board) {
  CalibrateSettings& settings = arguments.settings;
  settings.board.corners = arguments.corners.value_or(settings.board.corners);
  settings.outputs.assign(arguments.outputs.begin(), arguments.outputs.end());
  if (prints_board) {
    if (!arguments.board_file.empty()) settings.outputs.emplace_back(arguments.board_file);
    if (!settings.inputs.empty() || settings.outputs.size() != 1)
      throw UsageError("--print-board takes one file, and no input");
    return load_calibrator().print_board(settings.board, settings.outputs[0], settings.overwrite);
  }
  const CalibrateReport report = run_with_advice(settings);
  if (settings.json || logger().should_log(spdlog::level::info)) std::cout << report.text << std::flush;
  for (const std::string& line : report.damage) logger().error("{}", line);
  if (!report.refusal.empty()) throw Error("no calibration is written: " + report.refusal);
  if (!report.damage.empty()) throw CLI::RuntimeError(exit_damaged);
}

}  // namespace

void add_calibrate_command(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("calibrate", "Make a calibration from pictures of a chessboard");
  const auto arguments = std::make_shared<CalibrateArguments>();
  CalibrateSettings& settings = arguments->settings;
  command.add_option("input", settings.inputs, "Videos, photographs, folders of them, or a camera or a stream")
      ->type_name("INPUT");
  command
      .add_option("-o,--output", arguments->outputs,
                  "The calibration; for a pair, one for both cameras or one for each")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_size_option(command, "--board", arguments->corners,
                  "Inner corners, one fewer than the squares each way (default: 9x6)");
  command.add_flag("--charuco", settings.board.has_markers, "The board has markers, and may be partly out of view");
  command.add_option("--square", settings.board.square, "The side of a square; a pair needs it")->type_name("METRES");
  CLI::Option* print =
      command.add_option("--print-board", arguments->board_file, "Only write the board, as a .pdf or a .png")
          ->type_name("FILE")
          ->expected(0, 1);
  command.add_flag("--stereo", settings.stereo,
                   "A pair: the left camera's inputs and then the right one's, or one side by side");
  add_word_option<std::optional<ModelChoice>, ModelChoice>(
      command, "--model", settings.model, {{"radtan", ModelChoice::radtan}, {"fisheye", ModelChoice::fisheye}},
      "The lens model (default: whichever fits better)");
  add_word_option<CalibrationFormat, CalibrationFormat>(
      command, "--format", settings.format, {{"ros", CalibrationFormat::ros}, {"opencv", CalibrationFormat::opencv}},
      "Of the calibration (default: ros, but opencv for a pair in one file)");
  command.add_option("--picture", settings.picture, "Draw where the board has been, as a PNG")->type_name("FILE");
  command.add_flag("--json", settings.json, "Print the report as JSON");
  command.add_flag("--overwrite", settings.overwrite, "Replace existing files");
  command.add_flag("--display", settings.live.display, "Show a camera in a window, with where the board has been");
  command.add_option("--duration", settings.live.duration, "Film for at most this long")->type_name("SECONDS");
  add_source_options(command, settings.live);
  command.get_option("--frame-size")->description("To ask a camera for (default: its present one)");
  add_common_options(command, "calibrate board.mp4 --board 9x6 -o camera.yaml");

  command.callback([arguments, &command, print] {
    arguments->settings.other_inputs = {config_file(command)};
    run_calibrate(*arguments, print->count() > 0);
  });
}

}  // namespace undistort::app
