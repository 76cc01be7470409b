#include "cuda/general_kernel.h"
#include "cuda/runtime.h"
#include "warp/kernel/scalar.h"

namespace undistort::cuda {
namespace {

constexpr int block_rows = 8;

template <Interpolation Filter, class T>
__global__ void __launch_bounds__(tile_side* block_rows)
    general_kernel(const __grid_constant__ Pass pass, const int* tiles, FrameStack stack) {
  const int index = tiles != nullptr ? tiles[blockIdx.x] : blockIdx.x;
  const int x = index % pass.map.columns * tile_side + threadIdx.x;
  const int y = index / pass.map.columns * tile_side + blockIdx.y * block_rows + threadIdx.y;
  if (x < pass.map.size.width && y < pass.map.size.height) {
    scalar::warp_pixel<Filter, T>(pass, pass.map.tiles[index], x, y, blockIdx.z * stack.source_stride,
                                  blockIdx.z * stack.output_stride);
  }
}

}  // namespace

void launch_general(const Pass& pass, const int* tiles, int count, const FrameStack& stack, cudaStream_t stream) {
  const auto kernel = with_filter(pass.filter, [&](auto filter) {
    return with_sample_type(pass.source_type, [](auto type) {
      return &general_kernel<decltype(filter)::value, typename decltype(type)::Type>;
    });
  });
  kernel<<<dim3(count, tile_side / block_rows, stack.count), dim3(tile_side, block_rows), 0, stream>>>(pass, tiles,
                                                                                                       stack);
  check(cudaGetLastError(), "launch a kernel");
}

void check_kernels_load() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, general_kernel<Interpolation::nearest, std::uint8_t>),
        "run this build's kernels on the GPU");
}

}  // namespace undistort::cuda
