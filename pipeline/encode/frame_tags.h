#pragma once

#include <string>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// What a camera writes into the video stream itself, where other formats have the container's tags. AVCHD, and the
// cameras that follow it, put these into an H.264 SEI message called MDPM. Each is empty if the frame lacks it.
struct FrameTags {
  std::string timecode;       // Of this very frame.
  std::string creation_time;  // ISO 8601, in UTC if the camera states its time zone.
  std::string make;
  std::string model;
  bool has_camera_settings = false;  // Exposure, focus or position.
};

FrameTags frame_tags(const AVFrame& frame);

// Whether the frame has SEI user data of another kind than that, or than an encoder's note of its own settings.
bool has_unknown_user_data(const AVFrame& frame);

}  // namespace undistort
