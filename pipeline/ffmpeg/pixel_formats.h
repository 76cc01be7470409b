#pragma once

#include <span>
#include <string>

#include "pipeline/ffmpeg/handles.h"
#include "warp/image.h"

namespace undistort {

// The layout in which the engine warps this format as it is stored, or null.
const PixelLayout* native_layout(AVPixelFormat format);
// FFmpeg's format for a layout, or AV_PIX_FMT_NONE.
AVPixelFormat pixel_format_for(const PixelLayout& layout);
// The format itself if it is native, or else the smallest native one that holds all it does.
AVPixelFormat working_format(AVPixelFormat format);

bool has_flag(AVPixelFormat format, std::uint64_t flags);
int sample_depth(AVPixelFormat format);
ColorModel color_model(AVPixelFormat format);
// yuv420p for yuvj420p, which differs only in implying full range; likewise for the rest of that family.
AVPixelFormat without_implied_range(AVPixelFormat format);

// What samples lose on the way between two formats: "colour", "alpha", "bit depth", "chroma resolution" or "".
std::string format_loss(AVPixelFormat from, AVPixelFormat to);
// The choice that loses least, and among those changes least. There must be one.
AVPixelFormat nearest_format(AVPixelFormat from, std::span<const AVPixelFormat> choices);

// Untagged YUV is limited-range BT.601, as it is to FFmpeg and OpenCV. Everything else is full range.
ColorRange color_range(const AVFrame& frame);
// The frame must have a native format. A palette's indices count as gray.
FrameView view_of(const AVFrame& frame);

}  // namespace undistort
