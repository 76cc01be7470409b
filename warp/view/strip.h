#pragma once

#include <optional>

#include "warp/view/view.h"

namespace undistort {

// A panorama whose pole lies in the picture, as with a ceiling fisheye, has picture all the way round, but only between
// two latitudes, and its horizon may lie on the picture's edge or beyond. This gives the cylindrical or equirectangular
// camera that shows that band with no fill, or none if the eye has no such band.
//
// Without a size, it is 360 degrees wide at the source's focal length, and as high as the band. With one, it is as wide
// as the band's height allows, and as near to the horizon as it can be.
std::optional<Camera> strip_camera(const Eye& eye, std::optional<Size> size);

}  // namespace undistort
