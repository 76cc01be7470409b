#include "cuda/jpeg/jpeg_codec.h"

#include <optional>

#include "cuda/jpeg/batch_decoder.h"
#include "cuda/jpeg/encoder_pool.h"
#include "cuda/trace.h"

namespace undistort::cuda {
namespace {

class NvjpegCodec : public JpegCodec {
 public:
  NvjpegCodec(int device, LinkTraffic& traffic, bool use_engines)
      : device_(device), traffic_(traffic), use_engines_(use_engines) {}

  bool decode(std::string_view file, const FrameView& frame) override {
    const TraceRange range("decode JPEG");
    const GpuScope scope(device_);
    std::call_once(decoder_started_, [this] { decoder_.emplace(device_, use_engines_); });
    traffic_.uploaded += std::ssize(file);
    return decoder_->decode(file, frame);
  }

  std::string encode(const ConstFrameView& frame, int quality) override {
    const TraceRange range("encode JPEG");
    const GpuScope scope(device_);
    std::call_once(encoder_started_, [this] { encoder_.emplace(); });
    std::string file = encoder_->encode(frame, quality);
    traffic_.downloaded += std::ssize(file);
    return file;
  }

 private:
  int device_;
  LinkTraffic& traffic_;
  bool use_engines_;
  std::once_flag decoder_started_;
  std::once_flag encoder_started_;
  std::optional<BatchDecoder> decoder_;
  std::optional<EncoderPool> encoder_;
};

}  // namespace

std::unique_ptr<JpegCodec> make_jpeg_codec(int device, LinkTraffic& traffic, bool use_engines) {
  try {
    nvjpeg();
  } catch (const Error&) {
    return nullptr;
  }
  return std::make_unique<NvjpegCodec>(device, traffic, use_engines);
}

}  // namespace undistort::cuda
