#pragma once

#include "warp/lens/camera.h"

namespace undistort {

// The camera that the output pretends to be. It stands where the real one does, and may look another way.
struct View {
  Camera camera;
  Mat3 source_from_view;
  // Of a rectified rig: the first camera's centre in this view's frame. ROS's P is K [I | translation].
  Vec3 translation;
};

// A real camera and the view that is drawn from its pictures.
struct Eye {
  Camera source;
  View view;

  Vec2 source_from_output(Vec2 pixel) const {
    return source.project(view.source_from_view * view.camera.unproject(pixel));
  }
};

}  // namespace undistort
