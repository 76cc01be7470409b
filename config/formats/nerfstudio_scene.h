#pragma once

#include <array>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "config/formats/pinhole_view.h"

namespace undistort {

// A nerfstudio transforms.json, and the same with pinhole cameras. Failures throw UsageError.
class NerfstudioScene {
 public:
  enum class Role : std::uint8_t { image, mask, depth, instant_ngp_depth };
  struct Picture {
    std::string path;
    Role role;
    std::size_t frame;
    std::size_t camera;  // An index into calibration().cameras.
  };

  explicit NerfstudioScene(const CalibrationText& file);

  // Each different camera once.
  const Calibration& calibration() const { return calibration_; }
  const std::vector<Picture>& pictures() const { return pictures_; }
  void rename(std::size_t picture, std::string path) { pictures_[picture].path = std::move(path); }

  // The file of its point cloud, or "".
  const std::string& point_cloud() const { return point_cloud_; }
  void rename_point_cloud(std::string path) { point_cloud_ = std::move(path); }

  std::string file(const PinholeViews& views) const;

 private:
  std::shared_ptr<const nlohmann::ordered_json> json_;
  Calibration calibration_;
  std::vector<Picture> pictures_;
  std::string point_cloud_;
};

}  // namespace undistort
