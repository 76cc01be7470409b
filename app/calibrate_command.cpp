#include <iostream>
#include <regex>
#include <set>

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
  std::optional<std::string> board;
  std::set<BoardPattern> patterns;
  std::vector<std::string> outputs;
  std::string board_file;
};

CalibrateReport run_with_advice(const CalibrateSettings& settings, const std::stop_token& stop) {
  ProgressBar bar;
  StatusLine line(2);
  const auto show_advice = [&](const std::string& advice) {
    line.show(line.is_on_terminal() ? advice + " (Ctrl-C finishes)" : advice);
  };
  const CalibrateControl control{stop, [&](Progress progress) { bar.update(progress); }, show_advice};
  return load_calibrator().calibrate(settings, control);
}

Board board_of(const CalibrateArguments& arguments) {
  if (arguments.patterns.size() > 1)
    throw UsageError("give only one of --charuco, --aprilgrid, --circles and --asymmetric-circles");
  Board board;
  if (!arguments.patterns.empty()) board.pattern = *arguments.patterns.begin();
  if (board.pattern == BoardPattern::aprilgrid) board.count = {6, 6};
  if (board.pattern == BoardPattern::asymmetric_circles) board.count = {4, 11};

  const std::string given = arguments.board.value_or(to_string(board.count));
  if (std::smatch sides; std::regex_match(given, sides, std::regex("([0-9]{1,9})[xX]([0-9]{1,9})"))) {
    board.count = {std::stoi(sides[1]), std::stoi(sides[2])};
  } else if (std::error_code ignored; std::filesystem::exists(given, ignored)) {
    board = load_calibrator().read_kalibr_target(given);
    if (!arguments.patterns.empty() && !arguments.patterns.contains(board.pattern))
      throw UsageError(given + ": is of another kind of board than the options name; the file alone will do");
  } else {
    throw UsageError("--board: '" + given + "' is not a size such as 9x6, and there is no such file");
  }
  if (arguments.settings.board.square) board.square = arguments.settings.board.square;
  return board;
}

void run_calibrate(CalibrateArguments& arguments, bool prints_board) {
  // The signals first, since OpenCV's libraries may start threads.
  const std::stop_token stop = catch_interruptions();
  CalibrateSettings& settings = arguments.settings;
  settings.board = board_of(arguments);
  if (arguments.board) settings.other_inputs.emplace_back(*arguments.board);
  settings.outputs.assign(arguments.outputs.begin(), arguments.outputs.end());
  if (prints_board) {
    if (!arguments.board_file.empty()) settings.outputs.emplace_back(arguments.board_file);
    if (!settings.inputs.empty() || settings.outputs.size() != 1)
      throw UsageError("--print-board takes one file, and no input");
    return load_calibrator().print_board(settings.board, settings.outputs[0], settings.overwrite);
  }
  const CalibrateReport report = run_with_advice(settings, stop);
  if (settings.json || logger().should_log(spdlog::level::info)) std::cout << report.text << std::flush;
  for (const std::string& line : report.damage) logger().error("{}", line);
  if (!report.refusal.empty()) throw Error("no calibration is written: " + report.refusal);
  if (!report.damage.empty()) throw CLI::RuntimeError(exit_damaged);
}

}  // namespace

void add_calibrate_command(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("calibrate", "Make a calibration from pictures of a board");
  const auto arguments = std::make_shared<CalibrateArguments>();
  CalibrateSettings& settings = arguments->settings;
  command.add_option("input", settings.inputs, "Videos, photographs, folders of them, or a camera or a stream")
      ->type_name("INPUT");
  command
      .add_option("-o,--output", arguments->outputs,
                  "The calibration; for a pair, one for both cameras or one for each")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command
      .add_option("--board", arguments->board,
                  "Inner corners, one fewer than the squares each way (default: 9x6); tags (6x6); circles in a row by "
                  "rows (9x6, asymmetric 4x11); or a Kalibr target file")
      ->type_name("WxH|FILE");
  const auto add_pattern = [&](const char* name, BoardPattern pattern, const char* help) {
    command.add_flag_callback(
        name, [arguments, pattern] { arguments->patterns.insert(pattern); }, help);
  };
  add_pattern("--charuco", BoardPattern::charuco, "The chessboard has markers, and may be partly out of view");
  add_pattern("--aprilgrid", BoardPattern::aprilgrid,
              "The board is Kalibr's grid of tags, and may be partly out of view");
  add_pattern("--circles", BoardPattern::circles, "The board is a grid of circles");
  add_pattern("--asymmetric-circles", BoardPattern::asymmetric_circles, "The same, with every second row shifted");
  command
      .add_option("--square", settings.board.square,
                  "The side of a square or a tag, or the distance between rows of circles; a pair needs it")
      ->type_name("METRES");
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
