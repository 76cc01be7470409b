#pragma once

#include <string_view>
#include <vector>

#include "config/calibration.h"
#include "config/document/field.h"

// A reader for each format. It returns no cameras for a file of another format, and throws UsageError for a damaged
// file of its own.

namespace undistort {

using Cameras = std::vector<CameraRecord>;

// OpenCV's K and D under their usual names: FileStorage, ROS camera_info, plain JSON and .npz.
Cameras read_opencv(const Field& root);
// Kalibr's camchain and EuRoC's sensor.yaml.
Cameras read_kalibr(const Field& root);
Cameras read_basalt(const Field& root);
Cameras read_nerfstudio(const Field& root);
Cameras read_gyroflow(const Field& root);
Cameras read_kitti(const Field& root);
// The MEI and other files of CamOdoCal, VINS and KITTI-360.
Cameras read_camodocal(const Field& root);
Cameras read_orb_slam(const Field& root);
Cameras read_metashape(const Field& root);

Cameras read_mrcal(std::string_view text);
Cameras read_ros_ini(std::string_view text);
Cameras read_ocamcalib(std::string_view text);
Cameras read_colmap_text(std::string_view text);
Cameras read_colmap_binary(std::string_view bytes);

}  // namespace undistort
