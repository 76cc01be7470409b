#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <vector>

#include "cuda/jpeg/nvjpeg_api.h"
#include "cuda/runtime.h"

namespace undistort::cuda {

// See JpegCodec::encode. A few pictures are coded at once, each on its own stream.
class EncoderPool {
 public:
  EncoderPool();

  std::string encode(const ConstFrameView& frame, int quality);

 private:
  struct Lane {
    Stream stream = make_stream();
    NvjpegOwner<nvjpegEncoderState_t, &NvjpegApi::EncoderStateDestroy> state;
    NvjpegOwner<nvjpegEncoderParams_t, &NvjpegApi::EncoderParamsDestroy> parameters;
    int quality = 0;
  };

  std::string run(Lane& lane, const ConstFrameView& frame, int quality) const;

  NvjpegHandle handle_ = try_nvjpeg_handle(NVJPEG_BACKEND_DEFAULT);
  std::deque<Lane> lanes_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<Lane*> idle_;
};

}  // namespace undistort::cuda
