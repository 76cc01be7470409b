#pragma once

#include <npp.h>

#include "cuda/runtime.h"
#include "warp/error.h"
#include "warp/kernel/pass.h"

namespace undistort::test {

// nppiRemap over the planes of a frame, with its maps on the device.
class NppRemap {
 public:
  // `maps` holds x, y pairs at full size, then at half size.
  explicit NppRemap(const std::array<std::vector<float>, 2>& maps) {
    for (int level = 0; level < 2; ++level) {
      for (int axis = 0; axis < 2; ++axis) {
        std::vector<float> values(maps[level].size() / 2);
        for (std::size_t k = 0; k < values.size(); ++k) values[k] = maps[level][2 * k + axis];
        maps_[level][axis] = cuda::copy_to_device(std::as_bytes(std::span(values)));
      }
    }
    cudaDeviceProp device{};
    cuda::check(cudaGetDeviceProperties(&device, 0), "describe the GPU");
    context_ = {nullptr,
                0,
                device.multiProcessorCount,
                device.maxThreadsPerMultiProcessor,
                device.maxThreadsPerBlock,
                device.sharedMemPerBlock,
                device.major,
                device.minor,
                cudaStreamNonBlocking};
  }

  // It has no form for two channels.
  static const PixelLayout& layout_for(const PixelLayout& layout) {
    return layout.name == "nv12" ? pixel_layout("yuv420p") : layout.name == "p010" ? pixel_layout("yuv420p16") : layout;
  }

  void operator()(const ConstFrameView& source, const FrameView& output, Interpolation filter, cudaStream_t stream) {
    context_.hStream = stream;
    const SampleType type = source.format.layout->type;
    if (type == SampleType::u8)
      run<Npp8u>({nppiRemap_8u_C1R_Ctx, nppiRemap_8u_C3R_Ctx, nppiRemap_8u_C4R_Ctx}, source, output, filter);
    if (type == SampleType::u16)
      run<Npp16u>({nppiRemap_16u_C1R_Ctx, nppiRemap_16u_C3R_Ctx, nppiRemap_16u_C4R_Ctx}, source, output, filter);
    if (type == SampleType::f32)
      run<Npp32f>({nppiRemap_32f_C1R_Ctx, nppiRemap_32f_C3R_Ctx, nppiRemap_32f_C4R_Ctx}, source, output, filter);
  }

 private:
  template <class T>
  using Function = NppStatus (*)(const T*, NppiSize, int, NppiRect, const Npp32f*, int, const Npp32f*, int, T*, int,
                                 NppiSize, int, NppStreamContext);

  template <class T>
  void run(const std::array<Function<T>, 3>& functions, const ConstFrameView& source, const FrameView& output,
           Interpolation filter) const {
    constexpr int modes[] = {NPPI_INTER_NN, NPPI_INTER_LINEAR, NPPI_INTER_CUBIC2P_CATMULLROM, NPPI_INTER_LANCZOS};
    const PixelLayout& layout = *source.format.layout;
    const Function<T> function = functions[std::max(layout.components[0].step - 2, 0)];
    for (int p = 0; p < layout.plane_count(); ++p) {
      const auto [width, height] = layout.component_size(p, source.format.size);
      const auto& maps = maps_[p > 0 ? layout.chroma_shift_x : 0];
      const int map_pitch = width * static_cast<int>(sizeof(float));
      const NppStatus status = function(
          reinterpret_cast<const T*>(source.planes[p].data), {width, height}, static_cast<int>(source.planes[p].pitch),
          {0, 0, width, height}, reinterpret_cast<const float*>(maps[0].get()), map_pitch,
          reinterpret_cast<const float*>(maps[1].get()), map_pitch, reinterpret_cast<T*>(output.planes[p].data),
          static_cast<int>(output.planes[p].pitch), {width, height}, modes[static_cast<int>(filter)], context_);
      if (status != NPP_SUCCESS) throw Error("nppiRemap failed with status " + std::to_string(status));
    }
  }

  cuda::DeviceMemory maps_[2][2];
  NppStreamContext context_{};
};

}  // namespace undistort::test
