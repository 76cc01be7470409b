#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/formats/pinhole_view.h"

namespace undistort {

// A COLMAP reconstruction, text or binary, and the same with pinhole cameras. All that does not change is kept byte for
// byte. Failures throw UsageError.
class ColmapReconstruction {
 public:
  struct Image {
    std::string name;
    std::size_t camera = 0;  // An index into calibration().cameras.
    std::uint32_t id = 0;
    std::string_view head;    // Its id, pose and camera.
    std::string_view points;  // Its 2D points.
  };

  ColmapReconstruction(CalibrationText cameras, CalibrationText images, bool is_binary);
  ColmapReconstruction(const ColmapReconstruction&) = delete;
  ColmapReconstruction& operator=(const ColmapReconstruction&) = delete;

  const Calibration& calibration() const { return calibration_; }
  const std::vector<Image>& images() const { return images_; }
  void rename(std::size_t image, std::string name) { images_[image].name = std::move(name); }

  // The content of the three files. A 2D point that has no place in its view loses its 3D point, and lies at (-1, -1).
  std::string cameras_file(const PinholeViews& views) const;
  std::string images_file(const PinholeViews& views) const;
  std::string points_file(std::string original, const PinholeViews& views) const;

 private:
  struct Point {
    Vec2 place;
    std::int64_t point3d = -1;
  };
  using Observation = std::pair<std::uint32_t, std::uint32_t>;  // An image's id, and the index of its 2D point.

  void read_text_images();
  void read_binary_images();
  void add_image(Image image, std::uint32_t camera_id);
  std::vector<Point> points_of(const Image& image) const;
  std::set<Observation> lost_observations(const PinholeViews& views) const;
  static std::string text_points_without(std::string_view file, const std::set<Observation>& lost);
  static std::string binary_points_without(std::string_view file, const std::set<Observation>& lost);

  const bool is_binary_;
  std::string camera_bytes_;
  std::string image_bytes_;
  Calibration calibration_;
  std::map<std::uint32_t, std::size_t> camera_with_id_;
  std::vector<Image> images_;
};

}  // namespace undistort
