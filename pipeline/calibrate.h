#pragma once

#include <functional>
#include <stop_token>

#include "pipeline/live/live_settings.h"
#include "pipeline/undistort_file.h"
#include "warp/stopwatch.h"

namespace undistort {

enum class BoardPattern : std::uint8_t { chessboard, charuco, aprilgrid, circles, asymmetric_circles };

struct Board {
  // Across and down: the corners where four squares meet, the tags, or the circles of a row and the rows.
  Size count{9, 6};
  BoardPattern pattern = BoardPattern::chessboard;
  // The board's unit, in metres: the side of a square or a tag, or the distance between rows of circles.
  std::optional<double> square{};
  double row_pitch = 1;  // A chessboard's squares may be oblong: their height over their width.
  double tag_gap = 0.3;  // As a share of a tag's side.

  bool has_markers() const { return pattern == BoardPattern::charuco || pattern == BoardPattern::aprilgrid; }
  bool has_circles() const { return pattern == BoardPattern::circles || pattern == BoardPattern::asymmetric_circles; }
};

// `automatic` is ROS's, except for a pair in one file.
enum class CalibrationFormat : std::uint8_t { automatic, ros, opencv };

struct CalibrateSettings {
  // Videos, stills, sequences and folders of stills, or one camera or stream. A pair has the left camera's and then the
  // right one's, or one input that is side by side.
  std::vector<std::string> inputs;
  bool stereo = false;
  Board board;
  std::optional<ModelChoice> model;
  LiveSettings live;  // For a camera or a stream: its source options, `duration` and `display`.

  std::vector<std::filesystem::path> outputs;  // One, or for a pair one each.
  CalibrationFormat format = CalibrationFormat::automatic;
  std::filesystem::path picture;  // If set, shows where the board was seen, also when that is not enough.
  bool json = false;
  bool overwrite = false;
  std::vector<std::filesystem::path> other_inputs;
};

struct CalibrateControl {
  std::stop_token stop{};  // Ends the filming of a live camera, and abandons any other run.
  std::function<void(Progress)> on_progress{};
  std::function<void(const std::string&)> on_advice{};  // What to show a live camera next.
  Clock clock = steady_seconds;                         // Times the filming.
};

struct CalibrateReport {
  std::string text;
  std::string refusal;              // Why no calibration was written, and what to film.
  std::vector<std::string> damage;  // Of the inputs, a line each.
};

// The work is in a library of its own, since loading OpenCV would slow the start of every other command. All throw
// Error or UsageError.
struct Calibrator {
  CalibrateReport (*calibrate)(const CalibrateSettings& settings, const CalibrateControl& control);
  void (*print_board)(const Board& board, const std::filesystem::path& output, bool overwrite);
  Board (*read_kalibr_target)(const std::filesystem::path& path);
};

// Throws Error if that library is missing.
const Calibrator& load_calibrator();

}  // namespace undistort
