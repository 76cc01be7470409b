#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "warp/image.h"
#include "warp/job.h"

namespace undistort {

// Bytes that have crossed between the host and the GPU: frames and coded pictures.
struct LinkTraffic {
  std::atomic<std::int64_t> uploaded = 0;
  std::atomic<std::int64_t> downloaded = 0;
};

// What one hardware video decoder or encoder needs on the GPU. One thread at a time may use it.
class CodecLane {
 public:
  virtual ~CodecLane() = default;
  virtual void* context() const = 0;  // A CUcontext.
  virtual void* stream() const = 0;   // A CUstream, on which the codec must work.
  // Copies a semi-planar 4:2:0 surface, whose samples are in the high bits, to a planar frame, and waits for that.
  virtual void unpack(ConstPlaneView luma, ConstPlaneView chroma, const FrameView& planar) = 0;
  // Whether NVDEC met an error in a picture that it has finished.
  virtual bool is_damaged(void* decoder, int picture) = 0;
};

// Baseline JPEG, to and from planar 8-bit frames in device memory. Any thread may call it; calls wait for their result.
class JpegCodec {
 public:
  virtual ~JpegCodec() = default;
  // Calls that overlap form batches. False if it cannot decode this file into this frame.
  virtual bool decode(std::string_view file, const FrameView& frame) = 0;
  // Quality runs from 1 to 100. The file begins with a JFIF segment.
  virtual std::string encode(const ConstFrameView& frame, int quality) = 0;
};

// What keeps frames in device memory from decoder to encoder. Any thread may call it.
class Gpu {
 public:
  virtual ~Gpu() = default;
  // From a ring, aligned to 256 bytes. It may outlive the backend.
  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual std::size_t free_bytes() = 0;
  // Pins host memory for as long as the result is held.
  virtual Buffer pin(void* data, std::size_t bytes) = 0;
  // Whether a cudaStream_t is being captured into a graph.
  virtual bool is_capturing(void* /*stream*/) { return false; }
  // A job that is done when a cudaStream_t has done all that it has been given so far.
  virtual std::unique_ptr<Job> mark(void* stream) = 0;
  // How many videos NVDEC decodes at once; 0 if there is no NVDEC.
  virtual int video_engines() = 0;
  virtual std::unique_ptr<CodecLane> open_lane() = 0;
  // Null if the build or the machine lacks nvJPEG.
  virtual JpegCodec* jpeg() = 0;

  LinkTraffic traffic;
};

}  // namespace undistort
