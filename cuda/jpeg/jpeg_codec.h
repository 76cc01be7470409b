#pragma once

#include "warp/gpu.h"

namespace undistort::cuda {

// Null if nvJPEG's library is not installed. It decodes in the JPEG engines, where the GPU has them and they are
// allowed. `traffic` must outlive it. Defined only with UNDISTORT_HAS_NVJPEG.
std::unique_ptr<JpegCodec> make_jpeg_codec(int device, LinkTraffic& traffic, bool use_engines = true);

}  // namespace undistort::cuda
