#include "cuda/measure.h"

#include <algorithm>

#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort::cuda {

RotatingFrames::RotatingFrames(const ConstFrameView& source, const FrameFormat& output) {
  constexpr std::size_t total_bytes = 384 << 20;
  const std::size_t count =
      std::clamp<std::size_t>(total_bytes / (frame_bytes(source.format) + frame_bytes(output)), 3, 256);
  const auto new_frame = [&](const FrameFormat& format) {
    return frame_at(memory_.emplace_back(allocate_device(frame_bytes(format))).get(), format);
  };
  for (std::size_t k = 0; k < count; ++k) {
    pairs_.emplace_back(new_frame(source.format), new_frame(output));
    copy_frame_async(k == 0 ? source : pairs_[0].first, pairs_[k].first, stream());
  }
  check(cudaStreamSynchronize(stream()), "upload a frame");
}

double RotatingFrames::microseconds(const Work& work) const {
  work(pairs_[0].first, pairs_[0].second, stream());  // Loads the kernels.
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), "record a graph");
  for (const auto& [source, output] : pairs_) work(source, output, stream());
  check(cudaStreamEndCapture(stream(), &graph), "record a graph");
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph_owner(graph, cudaGraphDestroy);
  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph, 0), "build a graph");
  const std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)> replay_owner(replay, cudaGraphExecDestroy);

  const Event start = make_event();
  const Event end = make_event();
  const double ms = median_of(5, [&] {
    check(cudaGraphLaunch(replay, stream()), "run a graph");  // Keeps the GPU busy while the timed one is enqueued.
    record(start, stream_);
    check(cudaGraphLaunch(replay, stream()), "run a graph");
    record(end, stream_);
    check(cudaEventSynchronize(end.get()), "run a graph");
    return elapsed_ms(start, end);
  });
  return 1000 * ms / static_cast<double>(pairs_.size());
}

double RotatingFrames::copy_microseconds() const {
  return microseconds([](const FrameView& source, const FrameView& output, cudaStream_t on) {
    check(cudaMemcpyAsync(output.planes[0].data, source.planes[0].data, frame_bytes(source.format), cudaMemcpyDefault,
                          on),
          "copy");
  });
}

LinkRates measure_link(std::size_t bytes) {
  // As many buffers as frames in flight: a single one would be served from the processor's cache.
  constexpr int buffers = 4;
  struct Direction {
    explicit Direction(std::size_t size) : host(allocate_pinned(size)), device(allocate_device(size)) {
      if (host == nullptr) throw Error("CUDA cannot pin memory");
    }
    Buffer host;
    DeviceMemory device;
    Stream stream = make_stream();
  };
  const Direction up(buffers * bytes);
  const Direction down(buffers * bytes);
  const auto copy = [&](std::uint8_t* to, const std::uint8_t* from, int turn, const Stream& stream) {
    const std::size_t start = turn % buffers * bytes;
    check(cudaMemcpyAsync(to + start, from + start, bytes, cudaMemcpyDefault, stream.get()), "copy");
  };

  const auto rate = [&](bool upload, bool download) {
    constexpr int copies = 100;
    return copies / median_seconds(3, [&] {
             for (int k = 0; k < copies; ++k) {
               if (upload) copy(up.device.get(), up.host.get(), k, up.stream);
               if (download) copy(down.host.get(), down.device.get(), k, down.stream);
             }
             check(cudaDeviceSynchronize(), "copy");
           });
  };
  return {rate(true, false), rate(false, true), rate(true, true)};
}

}  // namespace undistort::cuda
