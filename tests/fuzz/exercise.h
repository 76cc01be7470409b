#pragma once

#include <stdexcept>
#include <string>

#include "config/camera_info.h"
#include "config/rig.h"
#include "warp/error.h"
#include "warp/view/coverage.h"

namespace undistort::test {

// Reads any bytes as a calibration and fits views to it. They may be refused; anything else that is thrown is a fault.
inline void exercise_calibration(const std::string& bytes) {
  for (const Stereo stereo : {Stereo::off, Stereo::right}) {
    try {
      const Calibration calibration = parse_calibration({{"fuzz", bytes}});
      const bool is_open = calibration.cameras[0].lens.model.empty();
      const Framing framing = static_cast<Framing>(bytes.size() % 4);
      const Rig rig(calibration, {.camera = stereo == Stereo::off ? "0" : "0,1",
                                  .model = is_open ? ModelChoice::radtan : ModelChoice::from_file,
                                  .view = {.framing = framing, .size = Size{64, 48}},
                                  .stereo = stereo});
      const Eye eye = rig.eye(rig.natural_size().value_or(Size{640, 480}));
      const Vec2 focal = eye.view.camera.focal_length();
      if (!is_finite(focal) || !is_finite(eye.view.camera.principal_point()) || focal.x <= 0 || focal.y <= 0) {
        throw std::logic_error("the view is not finite");
      }
      if (framing == Framing::crop && coverage(eye, 4).fill > 0) throw std::logic_error("the crop view has fill");
      camera_info_text(eye.view, "camera", 0);
      if (calibration.cameras.size() < 2) return;
    } catch (const UsageError&) {
      return;
    }
  }
}

}  // namespace undistort::test
