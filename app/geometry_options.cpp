#include "app/geometry_options.h"

#include <algorithm>
#include <map>

#include "app/commands.h"
#include "app/option_types.h"
#include "config/document/text.h"

namespace undistort::app {
namespace {

void add_calibration_options(CLI::App& command, GeometrySettings& settings, const std::string& positional) {
  const HelpSection section(command, "The calibration");
  const auto set_files = [&settings](const std::vector<std::string>& paths) {
    if (paths.size() > 2) throw CLI::ValidationError("-c", "takes one file, or two for a stereo pair");
    settings.calibration = paths.front();
    if (paths.size() == 2) settings.second_calibration = paths.back();
  };
  command
      .add_option_function<std::vector<std::string>>(positional + "-c,--calibration", set_files,
                                                     "The calibration, in any known format; a pair may be in two files")
      ->allow_extra_args(!positional.empty())
      ->type_name("FILE");
  command
      .add_option("--camera", settings.camera, "Which of its cameras: a name or an index from 0; LEFT,RIGHT for a pair")
      ->type_name("NAME");
  add_word_option<ModelChoice, ModelChoice>(command, "--model", settings.model,
                                            {{"radtan", ModelChoice::radtan}, {"fisheye", ModelChoice::fisheye}},
                                            "The lens model, if the file leaves it open");
  add_size_option(command, "--calibration-size", settings.calibration_size, "The picture size that it was made at");
  add_word_option<AspectChange, AspectChange>(
      command, "--aspect-change", settings.aspect_change,
      {{"cropped", AspectChange::cropped},
       {"extended", AspectChange::extended},
       {"stretched", AspectChange::stretched}},
      "Frames of another shape show less than the calibration's, more, or the same");
}

void add_view_options(CLI::App& command, GeometrySettings& settings) {
  const HelpSection section(command, "The view");
  ViewOptions& view = settings.view;
  const auto set_view = [&settings](const std::string& word) {
    const std::map<std::string, Framing> framings{
        {"crop", Framing::crop}, {"full", Framing::full}, {"same", Framing::same}};
    if (framings.contains(word)) {
      settings.view.framing = framings.at(word);
    } else if (std::filesystem::exists(word)) {
      settings.view_file = word;
    } else {
      throw CLI::ValidationError("--view", "'" + word + "' is not crop, full, same or a calibration file");
    }
  };
  command
      .add_option_function<std::string>(
          "--view", set_view,
          "With no black border, with all the picture, at the lens's focal length, or as\n"
          "a file's camera (default: the calibration's own view, or else crop)")
      ->type_name("crop|full|same|FILE");
  command
      .add_option_function<double>(
          "--fov", [&view](double fov) { view.fov = fov; }, "Horizontal field of view")
      ->type_name("DEGREES");
  add_size_option(command, "--size", view.size, "The output's size; for a stereo pair, each eye's");
  const auto set_direction = [&view](const std::array<double, 3>& angles) {
    view.direction = {angles[0], angles[1], angles[2]};
  };
  command
      .add_option_function<std::array<double, 3>>("--rotate", set_direction,
                                                  "Turn the view right, up and clockwise, in degrees")
      ->delimiter(',')
      ->type_name("YAW,PITCH,ROLL");
  std::vector<std::pair<std::string, Projection>> projections;
  projections.reserve(projection_names.size());
  for (const std::string_view name : projection_names)
    projections.emplace_back(name, static_cast<Projection>(projections.size()));
  add_word_option(command, "--projection", view.projection, projections, "The output's projection (default: pinhole)");
  command.add_flag("--inverse", settings.inverse, "Put the distortion back into pictures of this view");
}

}  // namespace

void add_picture_options(CLI::App& command, GeometrySettings& settings, std::optional<Size>& frame_size) {
  add_size_option(command, "--frame-size", frame_size, "The size of the frames (default: the calibration's)");
  add_word_option<Stereo, Stereo>(command, "--stereo", settings.stereo,
                                  {{"left", Stereo::left}, {"right", Stereo::right}},
                                  "Rectify a pair, and take this camera of it");
}

void add_lens_options(CLI::App& command, GeometrySettings& settings, const std::string& positional) {
  add_calibration_options(command, settings, positional);
  add_view_options(command, settings);
}

}  // namespace undistort::app
