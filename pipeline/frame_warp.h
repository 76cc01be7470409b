#pragma once

#include "pipeline/encode/picture_format.h"
#include "pipeline/engine.h"
#include "pipeline/ffmpeg/convert.h"

namespace undistort {

// One FFmpeg frame on its way through the engine. Destroying it waits for the engine.
class FrameWarp {
 public:
  // Starts the work. Formats that the engine does not know pass through the converter, here and in take().
  FrameWarp(FramePtr source, const PictureFormat& format, Size output_size, Interpolation interpolation,
            Undistorter& engine, const FrameRing& ring, FormatConverter& converter);

  // Blocks until the engine has finished.
  StageTimes wait();
  // The corrected frame, with the source's times and lasting side data. Call it once, after wait().
  FramePtr take(FormatConverter& converter);

 private:
  AVPixelFormat final_format_;
  std::uint8_t fill_index_ = 0;
  FramePtr source_;
  FramePtr output_;
  std::unique_ptr<Job> job_;
};

}  // namespace undistort
