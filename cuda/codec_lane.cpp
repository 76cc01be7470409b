#include "cuda/codec_lane.h"

#include <cuda.h>
#include <ffnvcodec/dynlink_cuviddec.h>

#include <algorithm>

#include "cuda/runtime.h"
#include "cuda/unpack_kernel.h"
#include "warp/shared_library.h"

namespace undistort::cuda {
namespace {

struct Cuvid {
  SharedLibrary library{"libnvcuvid.so.1"};
  tcuvidGetDecoderCaps* get_capabilities = library.function<tcuvidGetDecoderCaps>("cuvidGetDecoderCaps");
  tcuvidGetDecodeStatus* get_status = library.function<tcuvidGetDecodeStatus>("cuvidGetDecodeStatus");
};

const Cuvid& cuvid() {
  static const Cuvid instance;
  return instance;
}

class CudaCodecLane : public CodecLane {
 public:
  explicit CudaCodecLane(int device) : device_(device) {}

  void* context() const override { return context_; }
  void* stream() const override { return stream_.get(); }

  void unpack(ConstPlaneView luma, ConstPlaneView chroma, const FrameView& planar) override {
    const GpuScope scope(device_);
    launch_unpack(luma, chroma, planar, stream_.get());
    check(cudaStreamSynchronize(stream_.get()), "take a frame from the decoder");
  }

  bool is_damaged(void* decoder, int picture) override {
    const GpuScope scope(device_);
    CUVIDGETDECODESTATUS report{};
    return cuvid().get_status(decoder, picture, &report) == CUDA_SUCCESS &&
           (report.decodeStatus == cuvidDecodeStatus_Error || report.decodeStatus == cuvidDecodeStatus_Error_Concealed);
  }

 private:
  int device_;
  Stream stream_ = make_stream();
  void* context_ = current_context();
};

}  // namespace

int count_video_engines(int device) {
  const GpuScope scope(device);
  CUVIDDECODECAPS abilities{.eCodecType = cudaVideoCodec_H264, .eChromaFormat = cudaVideoChromaFormat_420};
  try {
    if (cuvid().get_capabilities(&abilities) != CUDA_SUCCESS || abilities.bIsSupported == 0) return 0;
  } catch (const Error&) {
    return 0;  // Containers often come without the driver's video libraries.
  }
  return std::max<int>(1, abilities.nNumNVDECs);
}

std::unique_ptr<CodecLane> make_codec_lane(int device) {
  const GpuScope scope(device);
  return std::make_unique<CudaCodecLane>(device);
}

}  // namespace undistort::cuda
