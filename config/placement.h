#pragma once

#include "config/camera_choice.h"
#include "config/corrector.h"
#include "warp/view/reframing.h"
#include "warp/view/view.h"

namespace undistort {

// How a picture that the calibration describes becomes a stored frame: it is resized, then turned.
struct Placement {
  Size calibrated;
  Size upright;  // The frame's size, the calibration's way up.
  Affine2 upright_from_calibrated;
  int quarter_turns = 0;   // Clockwise, from the stored frame to the upright one.
  bool is_padded = false;  // Nothing is resized: one of the two sizes has a codec's padding below or on the right.

  Affine2 stored_from_calibrated() const;
  // Logs a line if it resizes or turns.
  void report() const;
};

// Whether two sizes have the same shape only if a codec's rounding is allowed for.
inline bool is_rounding_of(Size a, Size b) { return same_aspect(a, b) && !same_aspect_to_a_pixel(a, b); }
// Whether frames of this size count as having the calibration's shape. --aspect-change overrules a near miss.
bool has_calibrated_shape(Size calibrated, Size upright, AspectChange aspect_change);

// Throws UsageError if the two sizes could be related in more than one way.
Placement place(Size calibrated, FrameShape frame, AspectChange aspect_change);
// The same, once it is known which way up the frames fit.
Placement place_turned(Size calibrated, Size upright, int quarter_turns, AspectChange aspect_change);

// The camera's size; if it has none, the frame's, stored or as shown. Throws UsageError if that does not fit.
Size calibrated_size(const ChosenCamera& chosen, FrameShape frame);

// The camera, and that of the view that its file defines, for the upright frame.
Camera placed_camera(const ChosenCamera& chosen, const Placement& placement);
Camera placed_view_camera(const DefinedView& view, const Placement& placement);

// A pinhole without skew that is turned about its axis is again one.
inline bool can_be_turned(const Camera& camera) {
  return camera.lens().is_pinhole() && camera.matrix().linear.x.y == 0;
}
Camera turned_pinhole(const Camera& camera, int quarter_turns);

}  // namespace undistort
