#pragma once

#include <optional>
#include <vector>

#include "config/aim.h"
#include "config/placement.h"

namespace undistort {

// The cameras for frames of one shape, all upright.
struct Setup {
  std::vector<Eye> eyes;  // From frame to output, also with --inverse. Two for a side-by-side frame.
  Placement placement;    // Of one eye's picture in a frame.
};

// One calibrated camera or a pair, and the choice of view. It throws UsageError, naming the file.
class Rig {
 public:
  // Reads the files that the settings name.
  explicit Rig(const GeometrySettings& settings);
  Rig(const Calibration& calibration, const GeometrySettings& settings);

  // `picture` is one eye's share of a frame.
  Setup setup(FrameShape picture) const;
  // The size of the pictures that it takes without rescaling; none if the calibration has no size.
  std::optional<Size> natural_size() const;
  // The eye for pictures of this size, or else of the natural one.
  Eye sized_eye(std::optional<Size> picture) const;
  // The same for points, to which some views give positions even if no size is known.
  Eye eye(std::optional<Size> picture) const;

  // Liberties taken with the file or the lens, a sentence each; report() logs them.
  std::vector<std::string> notes() const;
  void report() const;

  const std::string& origin() const { return origin_; }
  const std::string& format() const { return format_; }
  // The camera that takes the frames; the left one of a side-by-side pair.
  const ChosenCamera& camera() const { return cameras_[own_eye()]; }
  const GeometrySettings& settings() const { return settings_; }
  // Whether the view is the one that the calibration defines.
  bool uses_defined_view() const;
  // The distance between a pair's cameras, or else the one in a single view's P, in the calibration's units.
  double baseline() const { return norm(aim_.stances.back().translation); }
  // See Corrector.
  bool turns_axis() const;
  bool follows_camera_file() const;

 private:
  std::vector<Eye> forward_eyes(const Placement& placement, ViewOptions options, int view_turns = 0) const;
  Camera upright_view_camera(Size fallback, int turns) const;
  std::size_t own_eye() const { return settings_.stereo == Stereo::right ? 1 : 0; }
  int recorded_turns() const { return view_camera_ ? view_camera_->record.quarter_turns : 0; }
  int inverse_turns(Size calibrated, FrameShape picture) const;
  Setup inverse_setup(FrameShape picture) const;
  bool view_is_own_file() const;

  GeometrySettings settings_;
  std::string origin_;
  std::string format_;
  std::vector<ChosenCamera> cameras_;
  std::optional<ChosenCamera> view_camera_;
  Aim aim_;
};

}  // namespace undistort
