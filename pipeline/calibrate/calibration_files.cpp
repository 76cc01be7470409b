#include "pipeline/calibrate/calibration_files.h"

#include "config/camera_info.h"
#include "warp/view/rectify.h"

namespace undistort {

std::vector<std::string> ros_files(const Findings& findings) {
  std::vector<Stance> stances{{findings.camera(0)}};
  if (findings.pair) {
    const std::array<Stance, 2> pair = rectify(findings.camera(0), findings.camera(1), findings.pair->right_from_left);
    stances.assign(pair.begin(), pair.end());
  }
  std::vector<std::string> files;
  for (const Eye& eye : fit_view(stances, {})) files.push_back(calibration_info_text(eye, findings.name(files.size())));
  return files;
}

std::string opencv_file(const Findings& findings) {
  cv::FileStorage file(".yaml", cv::FileStorage::WRITE | cv::FileStorage::MEMORY);
  const bool is_fisheye = findings.camera(0).spec().model == "fisheye";
  const auto write_camera = [&](const char* matrix_key, const char* lens_key, const Camera& camera) {
    std::vector<double> coefficients = camera.spec().coefficients;
    coefficients.resize(std::max<std::size_t>(coefficients.size(), is_fisheye ? 4 : 5));
    file << matrix_key << cv::Mat(to_cv(camera.matrix())) << lens_key << cv::Mat(coefficients);
  };

  file << "image_width" << findings.camera(0).size().width << "image_height" << findings.camera(0).size().height;
  file << "fisheye_model" << (is_fisheye ? 1 : 0);
  if (!findings.pair) {
    write_camera("camera_matrix", "distortion_coefficients", findings.camera(0));
    file << "avg_reprojection_error" << findings.chosen(0).error;
    return file.releaseAndGetString();
  }
  write_camera("M1", "D1", findings.camera(0));
  write_camera("M2", "D2", findings.camera(1));
  const Pose& pose = findings.pair->right_from_left;
  file << "R" << cv::Mat(to_cv(pose.rotation));
  file << "T" << cv::Mat(cv::Vec3d(pose.translation.x, pose.translation.y, pose.translation.z));
  return file.releaseAndGetString();
}

}  // namespace undistort
