#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/calibration.h"
#include "config/geometry_settings.h"
#include "warp/mapping.h"
#include "warp/view/view.h"

namespace undistort {

// A frame as it is stored.
struct FrameShape {
  Size size;
  int quarter_turns = 0;  // Clockwise turns, 0 to 3, that a player applies to show it.
  bool mirrored = false;  // The player first swaps left and right.
  bool operator==(const FrameShape&) const = default;
};

// A file to write beside an output, under the output's name followed by `suffix` (".camera.yaml").
struct CameraFile {
  std::string suffix;
  std::string text;
};

// The geometry for frames of one shape.
struct Correction {
  // One mapping, or two of equal sizes for pictures that lie side by side in both the source and the output.
  std::vector<std::shared_ptr<const Mapping>> mappings;
  std::vector<CameraFile> camera_files;
  // The output's focal length over the source's, each as a share of its frame's width; none if either has none.
  std::optional<double> focal_ratio;
  std::optional<std::array<double, 9>> camera_matrix;  // Of a single pinhole view.
  std::optional<double> field_of_view;  // Degrees across the view, as --fov counts them; none for a stored map.
  // A stored pixel's width over its height, as the cameras have it.
  double source_pixel_shape = 1;
  double output_pixel_shape = 1;

  Size output_size() const {
    const Size one = mappings.front()->output_size();
    return {one.width * static_cast<int>(mappings.size()), one.height};
  }
};

// A calibration and a choice of view, which it fits to frames. Everything here throws UsageError, naming the file.
class Corrector {
 public:
  // Reads and checks the files that the settings name.
  explicit Corrector(const GeometrySettings& settings);
  // It leaves frames as they are, and has only fit().
  static Corrector unchanging();
  // With a calibration that is read already, in place of the one that they name.
  static Corrector with_calibration(const Calibration& calibration, const GeometrySettings& settings);

  // Logs a line for each liberty that it takes, such as rescaling or turning the calibration.
  Correction fit(FrameShape frame) const;
  // For a size change in mid-stream: the output of fit(first), exactly, drawn from frames of another shape.
  Correction refit(FrameShape first, FrameShape frame) const;

  // For points of one camera, in frames of this size or else of the calibration's.
  Eye eye(std::optional<Size> frame) const;

  // Whether the output's axis is not the source's, so that depth along it differs. A stored map does not say.
  bool turns_axis() const;
  // Whether the direction comes from the view's camera file, and is not the one that the options alone would give.
  bool follows_camera_file() const;

  // The files that it was read from, which no output may replace.
  std::vector<std::filesystem::path> input_files() const;
  // The size of the frames that it takes without rescaling, if it knows one.
  std::optional<Size> natural_size() const;

 private:
  Corrector() = default;

  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace undistort
