#include "cuda/jpeg/encoder_pool.h"

#include <utility>

namespace undistort::cuda {
namespace {

nvjpegChromaSubsampling_t subsampling_of(const PixelLayout& layout) {
  if (layout.model == ColorModel::gray) return NVJPEG_CSS_GRAY;
  if (layout.chroma_shift_x == 0) return layout.chroma_shift_y == 0 ? NVJPEG_CSS_444 : NVJPEG_CSS_440;
  if (layout.chroma_shift_x == 1) return layout.chroma_shift_y == 0 ? NVJPEG_CSS_422 : NVJPEG_CSS_420;
  return layout.chroma_shift_y == 0 ? NVJPEG_CSS_411 : NVJPEG_CSS_410;
}

}  // namespace

EncoderPool::EncoderPool() {
  constexpr int lanes = 4;
  for (int i = 0; i < lanes; ++i) idle_.push_back(&lanes_.emplace_back());
}

std::string EncoderPool::run(Lane& lane, const ConstFrameView& frame, int quality) const {
  const NvjpegApi& api = nvjpeg();
  cudaStream_t stream = lane.stream.get();
  if (!lane.parameters) {
    nvjpegEncoderState_t state = nullptr;
    check_nvjpeg(api.EncoderStateCreate(handle_.get(), &state, stream), "start an encoder");
    lane.state.reset(state);
    nvjpegEncoderParams_t parameters = nullptr;
    check_nvjpeg(api.EncoderParamsCreate(handle_.get(), &parameters, stream), "start an encoder");
    lane.parameters.reset(parameters);
  }
  if (std::exchange(lane.quality, quality) != quality) {
    check_nvjpeg(api.EncoderParamsSetQuality(lane.parameters.get(), quality, stream), "set the quality");
  }
  const nvjpegChromaSubsampling_t subsampling = subsampling_of(*frame.format.layout);
  check_nvjpeg(api.EncoderParamsSetSamplingFactors(lane.parameters.get(), subsampling, stream), "set the subsampling");

  const nvjpegImage_t image = nvjpeg_image(frame);
  check_nvjpeg(api.EncodeYUV(handle_.get(), lane.state.get(), lane.parameters.get(), &image, subsampling,
                             frame.format.size.width, frame.format.size.height, stream),
               "encode a picture");
  std::size_t size = 0;
  const auto retrieve = [&](char* data) {
    check_nvjpeg(api.EncodeRetrieveBitstream(handle_.get(), lane.state.get(), reinterpret_cast<unsigned char*>(data),
                                             &size, stream),
                 "deliver a picture");
    check(cudaStreamSynchronize(stream), "encode a picture");
  };
  check(cudaStreamSynchronize(stream), "encode a picture");
  retrieve(nullptr);
  std::string file(size, '\0');
  retrieve(file.data());
  file.resize(size);
  return file;
}

std::string EncoderPool::encode(const ConstFrameView& frame, int quality) {
  const auto give_back = [this](Lane* lane) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(lane);
    freed_.notify_one();
  };
  std::unique_lock lock(mutex_);
  freed_.wait(lock, [this] { return !idle_.empty(); });
  const std::unique_ptr<Lane, decltype(give_back)> lane(idle_.back(), give_back);
  idle_.pop_back();
  lock.unlock();
  return run(*lane, frame, quality);
}

}  // namespace undistort::cuda
