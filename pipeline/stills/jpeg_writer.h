#pragma once

#include <span>

#include "pipeline/ffmpeg/handles.h"
#include "warp/gpu.h"

namespace undistort {

// JPEG stills go through libjpeg-turbo: FFmpeg's encoder has no gray, and none of the quality scale that people know.
std::span<const AVPixelFormat> jpeg_pixel_formats();

// nvJPEG, if there is a GPU and it codes this format; or else null.
JpegCodec* gpu_jpeg_encoder(Gpu* gpu, AVPixelFormat format);

// The frame is full-range BT.601 from FrameRing::allocate; its padding is written to. Quality runs from 1 to 100.
// `on_gpu` is needed if the frame is in device memory.
std::string encode_jpeg(AVFrame& frame, int quality, JpegCodec* on_gpu, const std::filesystem::path& name);

}  // namespace undistort
