#include "config/placement.h"

#include "config/formats/values.h"
#include "config/log.h"
#include "warp/error.h"
#include "warp/view/reframing.h"

namespace undistort {
namespace {

std::string likely_cause(Size calibrated, Size frame) {
  if (same_aspect(turned(calibrated, 1), frame))
    return "if they were turned, turn them back or give them a rotation flag; or else ";
  if (same_aspect({2 * calibrated.width, calibrated.height}, frame))
    return "a pair side by side needs --stereo; or else ";
  return "";
}

// 1920x1088 is how 1920x1080 is coded, and what is decoded from a stream that does not say which rows to cut off.
bool differ_by_padding(Size a, Size b) {
  const auto padded = [](Size size) {
    const auto up = [](int side) { return (side + macroblock_side - 1) / macroblock_side * macroblock_side; };
    return Size{up(size.width), up(size.height)};
  };
  return (a.width == b.width || a.height == b.height) && (padded(a) == b || padded(b) == a);
}

}  // namespace

Affine2 Placement::stored_from_calibrated() const { return turning(upright, -quarter_turns) * upright_from_calibrated; }

void Placement::report() const {
  if (quarter_turns != 0) {
    logger().info(
        "the calibration fits the picture as it is shown, so it is turned by {} degrees for the stored frames",
        90 * quarter_turns);
  }
  if (is_padded) {
    logger().info(
        "the calibration is for {}, and {} is taken to differ only by a codec's padding; if the frames were resized, "
        "give --aspect-change stretched",
        to_string(calibrated), to_string(upright));
  } else if (upright != calibrated) {
    logger().info("the calibration is for {}, and is rescaled to {}", to_string(calibrated), to_string(upright));
  }
}

bool has_calibrated_shape(Size calibrated, Size upright, AspectChange aspect_change) {
  return (aspect_change == AspectChange::unknown ? same_aspect : same_aspect_to_a_pixel)(calibrated, upright);
}

Placement place(Size calibrated, FrameShape frame, AspectChange aspect_change) {
  const Size shown = turned(frame.size, frame.quarter_turns);
  const auto is_wide = [](Size size) { return size.width >= size.height; };
  const bool fits_as_stored = same_aspect_to_a_pixel(calibrated, frame.size);
  const bool turn =
      !fits_as_stored && is_wide(frame.size) != is_wide(calibrated) && is_wide(shown) == is_wide(calibrated);
  if (turn && frame.mirrored) {
    throw UsageError(
        fmt::format("it is for {} frames, but these are stored as {} and shown both turned and mirrored; use a "
                    "calibration of the stored frames",
                    to_string(calibrated), to_string(frame.size)));
  }
  return place_turned(calibrated, turn ? shown : frame.size, turn ? frame.quarter_turns : 0, aspect_change);
}

Placement place_turned(Size calibrated, Size upright, int quarter_turns, AspectChange aspect_change) {
  Placement placement{calibrated, upright, {}, quarter_turns};
  const Size stored = turned(upright, quarter_turns);
  const bool has_its_shape = has_calibrated_shape(calibrated, upright, aspect_change);
  if (has_its_shape && is_rounding_of(calibrated, upright) && differ_by_padding(calibrated, upright)) {
    // As they are stored, the two share their top left corner.
    placement.upright_from_calibrated = turning(stored, quarter_turns) * turning(calibrated, -quarter_turns);
    placement.is_padded = true;
  } else if (has_its_shape || aspect_change == AspectChange::stretched) {
    // A scaler that is asked for a rounded size fills it from edge to edge.
    placement.upright_from_calibrated = stretching(calibrated, upright);
  } else if (aspect_change == AspectChange::cropped) {
    placement.upright_from_calibrated = cropping(calibrated, upright);
  } else if (aspect_change == AspectChange::extended) {
    placement.upright_from_calibrated = extending(calibrated, upright);
  } else {
    throw UsageError(fmt::format(
        "it is for {} frames, and {} frames have another aspect ratio; {}use a calibration of that mode, or give "
        "--aspect-change cropped if they show less, extended if they show more, or stretched if they show the same",
        to_string(calibrated), to_string(stored), likely_cause(calibrated, stored)));
  }
  return placement;
}

Size calibrated_size(const ChosenCamera& chosen, FrameShape frame) {
  if (chosen.record.size) return *chosen.record.size;
  if (chosen.record.fits_any_size) return frame.size;
  const Vec2 center = chosen.camera.principal_point();
  const auto offset = [&](Size size) { return offset_from_middle(center, size); };
  const Size shown = turned(frame.size, frame.quarter_turns);
  const Size nearest = offset(shown) < offset(frame.size) ? shown : frame.size;
  if (offset(nearest) <= usual_offset) return nearest;
  throw UsageError(fmt::format(
      "it gives no image size, and its principal point ({:.1f}, {:.1f}) is not near the middle of {} frames; give the "
      "size that it was made at with --calibration-size WxH",
      center.x, center.y, to_string(frame.size)));
}

Camera placed_camera(const ChosenCamera& chosen, const Placement& placement) {
  Affine2 matrix = chosen.record.matrix;
  if (chosen.record.fits_any_size) {
    const double width = placement.calibrated.width;
    matrix = Affine2{{{width, 0}, {0, width}}, frame_center(placement.calibrated)} * matrix;
  }
  return chosen.camera.with_sensor(placement.upright_from_calibrated * matrix, placement.upright);
}

Camera turned_pinhole(const Camera& camera, int quarter_turns) {
  const Affine2 turn = turning(camera.size(), quarter_turns);
  return camera.with_sensor(turn * camera.matrix() * Affine2{inverse(turn.linear)},
                            turned(camera.size(), quarter_turns));
}

Camera placed_view_camera(const DefinedView& view, const Placement& placement) {
  Reframing frame{placement.upright_from_calibrated, placement.upright};
  if (view.size) {
    const auto scaled = [](int side, double scale) { return std::max(1, static_cast<int>(std::lround(side * scale))); };
    const Mat2& scale = placement.upright_from_calibrated.linear;
    frame.size = {scaled(view.size->width, scale.x.x), scaled(view.size->height, scale.y.y)};
    frame.new_from_old = scaling(*view.size, frame.size, {scale.x.x, scale.y.y});
  }
  return {{}, frame.new_from_old * view.matrix, frame.size};
}

}  // namespace undistort
