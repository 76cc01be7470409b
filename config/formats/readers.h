#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/calibration.h"
#include "config/document/field.h"

// A reader for each format. It returns no cameras for a file of another format, and throws UsageError for a damaged
// file of its own. Read what may throw before, or outside, braces that hold `.lens = {...}`: GCC 12 destroys such a
// member twice if a later initialiser throws.

namespace undistort {

using Cameras = std::vector<CameraRecord>;

// OpenCV's K and D under their usual names: FileStorage, ROS camera_info, plain JSON, TOML and .npz. It regroups the
// keys of a flat file by camera.
Cameras read_opencv(Field& root);
// OpenSfM, OpenICC, vikit, ViSP and WoodScape. Sets `format` if it finds cameras.
Cameras read_tabled_layout(const Field& root, std::string& format);
// Kalibr's camchain and EuRoC's sensor.yaml.
Cameras read_kalibr(const Field& root);
// The camera rigs of SVO Pro and maplab.
Cameras read_svo(const Field& root);
Cameras read_basalt(const Field& root);
Cameras read_nerfstudio(const Field& root);
Cameras read_gyroflow(const Field& root);
Cameras read_kitti(const Field& root);
// The MEI and other files of CamOdoCal, VINS and KITTI-360.
Cameras read_camodocal(const Field& root);
Cameras read_orb_slam(const Field& root);
Cameras read_metashape(const Field& root);
Cameras read_alicevision(const Field& root);
Cameras read_openmvg(const Field& root);
Cameras read_boofcv(const Field& root);
Cameras read_matlab(const Field& root);
Cameras read_py_ocamcalib(const Field& root);
Cameras read_opencalib_omni(const Field& root);
Cameras read_ftheta(const Field& root);
Cameras read_meta(const Field& root);
Cameras read_oak(const Field& root);
Cameras read_zed(const Field& root);
Cameras read_kinect(const Field& root);
Cameras read_realsense_table(const Field& root);
// A camera as pycolmap gives it: model, width, height and params.
Cameras read_colmap_fields(const Field& root);

Cameras read_mrcal(std::string_view text);
Cameras read_ros_ini(std::string_view text);
Cameras read_ocamcalib(std::string_view text);
Cameras read_dso(std::string_view text);
Cameras read_realsense_listing(std::string_view text);
Cameras read_colmap_text(std::string_view text);
Cameras read_colmap_binary(std::string_view bytes);

}  // namespace undistort
