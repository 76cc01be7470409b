#include "config/document/text.h"
#include "pipeline/calibrate/board/layout.h"
#include "pipeline/calibrate/board/printing.h"
#include "pipeline/calibrate/calibration_files.h"
#include "pipeline/calibrate/capture/live_camera.h"
#include "pipeline/calibrate/capture/stored_inputs.h"
#include "pipeline/calibrate/report.h"
#include "pipeline/encode/sink.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/still_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

std::optional<Address> live_address(const CalibrateSettings& settings) {
  // Bare frames are read as a camera's.
  const bool has_format = !settings.live.input_format.empty() || settings.live.frame_size;
  for (const std::string& input : settings.inputs) {
    if (std::error_code ignored; std::filesystem::is_regular_file(input, ignored)) continue;
    Address address(input);
    if (address.kind() == Address::Kind::file || (address.kind() == Address::Kind::pipe && !has_format)) continue;
    if (settings.inputs.size() == 1) return address;
    throw UsageError(address.name().string() +
                     ": a camera or a stream must be the only input; a live pair must be side by side");
  }
  if (settings.live.display || settings.live.duration)
    throw UsageError("--display and --duration are for a camera or a stream");
  if (has_format) throw UsageError("--input-format and --frame-size are for a camera, a stream or a pipe");
  return std::nullopt;
}

void check_calibrate_settings(const CalibrateSettings& settings) {
  check_board(settings.board);
  const std::size_t outputs = settings.outputs.size();
  if (settings.inputs.empty()) throw UsageError("give a video, photographs or a camera that show the board");
  if (outputs == 0 || outputs > (settings.stereo ? 2 : 1))
    throw UsageError("give one -o, or with --stereo one for each camera");
  if (settings.stereo && !settings.board.square) throw UsageError("--stereo needs --square METRES, for the baseline");
  if (settings.stereo && settings.format == (outputs == 1 ? CalibrationFormat::ros : CalibrationFormat::opencv)) {
    throw UsageError("a pair takes an -o for each camera in ROS's format, and one for both in OpenCV's");
  }
  OutputClaims claims;
  claims.claim(settings.picture);
  for (const std::filesystem::path& output : settings.outputs) {
    const std::string type = simplified(output.extension().string());
    if (type != "yaml" && type != "yml")
      throw UsageError(output.string() + ": a calibration's name ends in .yaml or .yml");
    claims.claim(output);
  }
  if (!settings.picture.empty() && simplified(settings.picture.extension().string()) != "png") {
    throw UsageError(settings.picture.string() + ": the picture's name ends in .png");
  }
}

std::vector<std::string> file_contents(const Findings& findings, const CalibrateSettings& settings) {
  const bool is_opencv = settings.stereo ? settings.outputs.size() == 1 : settings.format == CalibrationFormat::opencv;
  return is_opencv ? std::vector{opencv_file(findings)} : ros_files(findings);
}

CalibrateReport calibrate(const CalibrateSettings& settings, const CalibrateControl& control) {
  check_calibrate_settings(settings);
  capture_ffmpeg_log();
  cv::setNumThreads(0);  // Whole pictures and fits run side by side instead.
  const std::optional<Address> live = live_address(settings);
  const std::vector<Take> takes = live ? std::vector<Take>() : list_takes(settings);

  std::vector<std::filesystem::path> inputs = settings.other_inputs;
  for (const Take& take : takes) inputs.insert(inputs.end(), take.begin(), take.end());
  const OutputRules rules(settings.overwrite, inputs);
  // Before the filming, which a refusal would waste.
  std::vector<OutputFile> outputs;
  for (const std::filesystem::path& output : settings.outputs) outputs.emplace_back(output, rules);
  std::optional<OutputFile> picture;
  if (!settings.picture.empty()) picture.emplace(settings.picture, rules);

  CalibrateReport report;
  const BoardFinder finder(settings.board);
  Survey survey(finder, settings.stereo ? 2 : 1, settings.outputs.size() == 1);
  if (live) {
    survey_live_camera(*live, settings, control, survey);
  } else {
    report.damage = survey_takes(takes, settings, control, survey);
  }
  if (survey.footage()[0].searched == 0) throw Error(report.damage.empty() ? "no picture has come" : report.damage[0]);
  const std::vector<std::string> left_out = survey.leave_out_odd_sizes();

  Findings findings = find_calibration(survey.footage(), settings, live ? std::stop_token() : control.stop);
  findings.left_out = left_out;
  if (std::ranges::all_of(findings.footage, [](const Footage& footage) { return footage.sightings.empty(); })) {
    findings.refusal = "the board is in no picture: " + finder.advice();
  }
  report.text = settings.json ? report_json(findings) : report_text(findings);
  report.refusal = findings.refusal;
  std::vector<FinishedOutput> finished;
  if (report.refusal.empty()) {
    const std::vector<std::string> contents = file_contents(findings, settings);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      outputs[i].write(contents[i]);
      finished.push_back(finished_output(outputs[i]));
    }
  }
  if (picture) {
    finished.push_back({picture->path(), [&] {
                          picture->write(encode_still(settings.picture, view_of(report_picture(findings))));
                          picture->commit();
                        }});
  }
  commit_outputs(finished);
  return report;
}

}  // namespace
}  // namespace undistort

extern "C" const undistort::Calibrator* undistort_calibrator() {
  static const undistort::Calibrator calibrator{undistort::calibrate, undistort::print_board,
                                                undistort::read_kalibr_target};
  return &calibrator;
}
