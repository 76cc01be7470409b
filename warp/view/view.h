#pragma once

#include <algorithm>
#include <array>

#include "warp/lens/camera.h"

namespace undistort {

// The camera that the output pretends to be. It stands where the real one does, and may look another way.
struct View {
  Camera camera;
  Mat3 source_from_view;
  // Of a rectified rig: the first camera's centre in this view's frame. ROS's P is K [I | translation].
  Vec3 translation;
};

// Whether a view's axis leaves the real camera's, as it does with any turn but a roll.
inline bool turns_axis(const Mat3& source_from_view) { return angle_between(source_from_view.z, {0, 0, 1}) > 1e-6; }

// A real camera and the view that is drawn from its pictures.
struct Eye {
  Camera source;
  View view;

  Vec2 source_from_output(Vec2 pixel) const {
    return source.project(view.source_from_view * view.camera.unproject(pixel));
  }

  // The same for many points, in place.
  void move_to_source(std::span<Vec2> points) const {
    std::array<Vec3, 128> storage;
    const Mat3 rotation = view.source_from_view;
    while (!points.empty()) {
      const std::span<Vec2> batch = points.first(std::min(points.size(), storage.size()));
      const std::span<Vec3> rays(storage.data(), batch.size());
      view.camera.unproject_all(batch, rays);
      if (rotation != Mat3{}) {
        for (Vec3& ray : rays) ray = rotation * ray;
      }
      source.project_all(rays, batch);
      points = points.subspan(batch.size());
    }
  }
};

}  // namespace undistort
