#include "cuda/jpeg/batch_decoder.h"

#include <algorithm>
#include <array>
#include <thread>

#include "cuda/codec_lane.h"
#include "warp/thread_pool.h"

namespace undistort::cuda {

BatchDecoder::BatchDecoder(int device, bool use_engines)
    : handle_(use_engines ? try_nvjpeg_handle(NVJPEG_BACKEND_HARDWARE) : nullptr) {
  int lanes = 2;  // One feeds the engines while the other's pictures come out.
  if (handle_) {
    // The engines take one batch at a time, and as long for one picture as for one each. nvJPEG needs a quarter of a
    // second to count them, but GPUs have about as many for video.
    batch_size_ = std::max(4, count_video_engines(device));
  } else {
    // This backend undoes the Huffman coding on the calling thread, so batches would only queue up.
    handle_ = try_nvjpeg_handle(NVJPEG_BACKEND_DEFAULT);
    lanes = available_cores();
  }
  for (int i = 0; i < lanes; ++i) idle_.push_back(&lanes_.emplace_back());
  if (batch_size_ == 1) return;
  // A state for the engines takes a tenth of a second to make, which a live run could not spare later.
  std::vector<std::jthread> starts;
  starts.reserve(lanes);
  for (Lane& lane : lanes_) {
    starts.emplace_back([this, &lane, device] {
      if (cudaSetDevice(device) == cudaSuccess) start(lane, 1, NVJPEG_OUTPUT_YUV);
    });
  }
}

bool BatchDecoder::start(Lane& lane, int pictures, nvjpegOutputFormat_t format) const {
  if (!lane.state) {
    nvjpegJpegState_t state = nullptr;
    if (nvjpeg().JpegStateCreate(handle_.get(), &state) != NVJPEG_STATUS_SUCCESS) return false;
    lane.state.reset(state);
  }
  return nvjpeg().DecodeBatchedInitialize(handle_.get(), lane.state.get(), pictures, 1, format) ==
         NVJPEG_STATUS_SUCCESS;
}

bool BatchDecoder::fits(std::string_view file, const FrameFormat& format) const {
  int components = 0;
  nvjpegChromaSubsampling_t subsampling{};
  std::array<int, NVJPEG_MAX_COMPONENT> widths{};
  std::array<int, NVJPEG_MAX_COMPONENT> heights{};
  if (nvjpeg().GetImageInfo(handle_.get(), reinterpret_cast<const unsigned char*>(file.data()), file.size(),
                            &components, &subsampling, widths.data(), heights.data()) != NVJPEG_STATUS_SUCCESS ||
      components != format.layout->plane_count()) {
    return false;
  }
  for (int p = 0; p < components; ++p) {
    if (format.layout->plane_extent(p, format.size) != Size{widths[p], heights[p]}) return false;
  }
  return true;
}

bool BatchDecoder::run(Lane& lane, std::span<Request* const> batch) const {
  std::vector<const unsigned char*> files;
  std::vector<std::size_t> sizes;
  std::vector<nvjpegImage_t> images;
  for (const Request* request : batch) {
    files.push_back(reinterpret_cast<const unsigned char*>(request->file.data()));
    sizes.push_back(request->file.size());
    images.push_back(request->image);
  }
  const bool started = start(lane, static_cast<int>(batch.size()), batch.front()->format) &&
                       nvjpeg().DecodeBatched(handle_.get(), lane.state.get(), files.data(), sizes.data(),
                                              images.data(), lane.stream.get()) == NVJPEG_STATUS_SUCCESS;
  const bool decoded = cudaStreamSynchronize(lane.stream.get()) == cudaSuccess && started;
  if (!decoded) lane.state.reset();
  return decoded;
}

bool BatchDecoder::decode(std::string_view file, const FrameView& frame) {
  if (!fits(file, frame.format)) return false;
  const bool is_gray = frame.format.layout->model == ColorModel::gray;
  Request own{.file = file, .image = nvjpeg_image(frame), .format = is_gray ? NVJPEG_OUTPUT_Y : NVJPEG_OUTPUT_YUV};
  std::vector<Request*> batch;
  batch.reserve(batch_size_);
  const auto wake_next = [this] {
    if (!idle_.empty() && !waiting_.empty()) waiting_.front()->turn.notify_one();
  };

  std::unique_lock lock(mutex_);
  waiting_.push_back(&own);
  own.turn.wait(lock, [&] { return own.is_done || (!idle_.empty() && !waiting_.empty() && waiting_.front() == &own); });
  if (own.is_done) return own.is_decoded;
  Lane& lane = *idle_.back();
  idle_.pop_back();
  while (batch.size() < batch_size_ && !waiting_.empty() && waiting_.front()->format == own.format) {
    batch.push_back(waiting_.front());
    waiting_.pop_front();
  }
  wake_next();

  lock.unlock();
  // One picture that is refused fails its whole batch.
  const bool all_decoded = run(lane, batch);
  for (Request* request : batch) request->is_decoded = all_decoded || (batch.size() > 1 && run(lane, {&request, 1}));
  lock.lock();

  idle_.push_back(&lane);
  wake_next();
  for (Request* request : batch) {
    request->is_done = true;
    request->turn.notify_one();
  }
  return own.is_decoded;
}

}  // namespace undistort::cuda
