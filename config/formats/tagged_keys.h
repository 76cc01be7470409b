#pragma once

#include "config/document/field.h"

namespace undistort {

// The usual names of a camera matrix, the surest first.
inline constexpr std::string_view matrix_keys =
    "cameramatrix k mtx m intrinsicmatrix intrinsicsmatrix intrinsics intrinsic cammatrix cameramat cammat cameramtx "
    "cammtx cameraintrinsics calibrationmatrix kmatrix matrix cm camk camerak";

// Whether a name says that its camera is not a real one but made from it: new_camera_matrix, K_rect.
bool is_derived_name(std::string_view name);

// A flat file tells a rig's cameras apart by a tag in their keys: `M1` and `D1`, `cam_3_mtx` and `cam_3_size`. Or it
// stacks their matrices in one array. This moves each camera's keys into a group of its own, without the tag, so that
// the file reads like a nested one. What the cameras share stays where it is.
void group_cameras(Field& holder);

}  // namespace undistort
