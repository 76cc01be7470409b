#pragma once

#include <nvjpeg.h>

#include <memory>
#include <string>

#include "warp/image.h"
#include "warp/shared_library.h"

namespace undistort::cuda {

// nvJPEG's functions, under their names without the prefix.
struct NvjpegApi {
  SharedLibrary library{("libnvjpeg.so." + std::to_string(NVJPEG_VER_MAJOR)).c_str()};
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member.
#define UNDISTORT_NVJPEG(name) decltype(nvjpeg##name)* name = library.function<decltype(nvjpeg##name)>("nvjpeg" #name)
  UNDISTORT_NVJPEG(CreateEx);
  UNDISTORT_NVJPEG(Destroy);
  UNDISTORT_NVJPEG(GetImageInfo);
  UNDISTORT_NVJPEG(JpegStateCreate);
  UNDISTORT_NVJPEG(JpegStateDestroy);
  UNDISTORT_NVJPEG(DecodeBatchedInitialize);
  UNDISTORT_NVJPEG(DecodeBatched);
  UNDISTORT_NVJPEG(EncoderStateCreate);
  UNDISTORT_NVJPEG(EncoderStateDestroy);
  UNDISTORT_NVJPEG(EncoderParamsCreate);
  UNDISTORT_NVJPEG(EncoderParamsDestroy);
  UNDISTORT_NVJPEG(EncoderParamsSetQuality);
  UNDISTORT_NVJPEG(EncoderParamsSetSamplingFactors);
  UNDISTORT_NVJPEG(EncodeYUV);
  UNDISTORT_NVJPEG(EncodeRetrieveBitstream);
#undef UNDISTORT_NVJPEG
};

// Throws Error if the library is not installed.
inline const NvjpegApi& nvjpeg() {
  static const NvjpegApi instance;
  return instance;
}

inline void check_nvjpeg(nvjpegStatus_t status, const char* action) {
  if (status == NVJPEG_STATUS_SUCCESS) return;
  const std::string failure = std::string("nvJPEG cannot ") + action;
  if (status == NVJPEG_STATUS_ALLOCATOR_FAILURE) throw GpuMemoryFull(failure + ": out of memory");
  throw Error(failure + ": status " + std::to_string(status));
}

template <auto destroy>
struct NvjpegDestroy {
  template <class Object>
  void operator()(Object* object) const noexcept {
    (nvjpeg().*destroy)(object);
  }
};
template <class Handle, auto destroy>
using NvjpegOwner = std::unique_ptr<std::remove_pointer_t<Handle>, NvjpegDestroy<destroy>>;
using NvjpegHandle = NvjpegOwner<nvjpegHandle_t, &NvjpegApi::Destroy>;

// Null if this GPU does not have that backend.
inline NvjpegHandle try_nvjpeg_handle(nvjpegBackend_t backend) {
  nvjpegHandle_t handle = nullptr;
  const nvjpegStatus_t status = nvjpeg().CreateEx(backend, nullptr, nullptr, 0, &handle);
  if (backend == NVJPEG_BACKEND_DEFAULT) check_nvjpeg(status, "start");
  return NvjpegHandle(status == NVJPEG_STATUS_SUCCESS ? handle : nullptr);
}

inline nvjpegImage_t nvjpeg_image(const ConstFrameView& frame) {
  nvjpegImage_t image{};
  for (int p = 0; p < frame.format.layout->plane_count(); ++p) {
    image.channel[p] = const_cast<std::uint8_t*>(frame.planes[p].data);
    image.pitch[p] = frame.planes[p].pitch;
  }
  return image;
}

}  // namespace undistort::cuda
