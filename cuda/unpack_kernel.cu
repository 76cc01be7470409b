#include "cuda/runtime.h"
#include "cuda/unpack_kernel.h"

namespace undistort::cuda {
namespace {

template <class Sample, class Plane>
__device__ Sample& sample_at(const Plane& plane, int x, int y) {
  return reinterpret_cast<Sample*>(plane.data + y * plane.pitch)[x];
}

// A thread takes one chroma position and its four luma samples.
template <class Pair>
__global__ void unpack_kernel(ConstPlaneView luma, ConstPlaneView chroma, PlaneView y_out, PlaneView u_out,
                              PlaneView v_out, Size cells, int shift) {
  using Sample = decltype(Pair::x);
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= cells.width || y >= cells.height) return;
  const auto lowered = [shift](Pair pair) { return Pair{Sample(pair.x >> shift), Sample(pair.y >> shift)}; };
  const Pair upper = lowered(sample_at<const Pair>(luma, x, 2 * y));
  const Pair lower = lowered(sample_at<const Pair>(luma, x, 2 * y + 1));
  const Pair uv = lowered(sample_at<const Pair>(chroma, x, y));
  sample_at<Pair>(y_out, x, 2 * y) = upper;
  sample_at<Pair>(y_out, x, 2 * y + 1) = lower;
  sample_at<Sample>(u_out, x, y) = uv.x;
  sample_at<Sample>(v_out, x, y) = uv.y;
}

}  // namespace

void launch_unpack(ConstPlaneView luma, ConstPlaneView chroma, const FrameView& planar, cudaStream_t stream) {
  const PixelLayout& layout = *planar.format.layout;
  const Size cells = layout.component_size(1, planar.format.size);
  const dim3 block(64, 4);
  const dim3 grid((cells.width + block.x - 1) / block.x, (cells.height + block.y - 1) / block.y);
  const auto kernel = layout.type == SampleType::u8 ? unpack_kernel<uchar2> : unpack_kernel<ushort2>;
  kernel<<<grid, block, 0, stream>>>(luma, chroma, planar.planes[0], planar.planes[1], planar.planes[2], cells,
                                     8 * layout.sample_bytes() - layout.depth);
  check(cudaGetLastError(), "launch a kernel");
}

}  // namespace undistort::cuda
