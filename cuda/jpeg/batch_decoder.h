#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <string_view>
#include <vector>

#include "cuda/jpeg/nvjpeg_api.h"
#include "cuda/runtime.h"

namespace undistort::cuda {

// See JpegCodec::decode. A caller that finds a lane free decodes its own picture and those that wait behind it, so a
// lone picture is never held back, and a busy decoder works in batches.
class BatchDecoder {
 public:
  BatchDecoder(int device, bool use_engines);

  bool decode(std::string_view file, const FrameView& frame);

 private:
  struct Lane {
    Stream stream = make_stream();
    NvjpegOwner<nvjpegJpegState_t, &NvjpegApi::JpegStateDestroy> state;
  };
  struct Request {
    std::string_view file;
    nvjpegImage_t image;
    nvjpegOutputFormat_t format;
    bool is_decoded = false;
    bool is_done = false;
    std::condition_variable turn;
  };

  bool fits(std::string_view file, const FrameFormat& format) const;
  bool start(Lane& lane, int pictures, nvjpegOutputFormat_t format) const;
  bool run(Lane& lane, std::span<Request* const> batch) const;

  NvjpegHandle handle_;
  std::size_t batch_size_ = 1;
  std::deque<Lane> lanes_;
  std::mutex mutex_;
  std::vector<Lane*> idle_;
  std::deque<Request*> waiting_;
};

}  // namespace undistort::cuda
