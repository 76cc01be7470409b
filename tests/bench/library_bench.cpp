// library_bench: the C++ interfaces on a GPU, with the linear filter. cv::Mat is beside a blocking loop around NPP, the
// stream beside the link, and small frames are copied and mapped in turn.

#include <undistort/opencv.h>

#include <thread>

#include "cuda/measure.h"
#include "tests/bench/npp_remap.h"
#include "warp/stopwatch.h"

namespace undistort::test {
namespace {

Undistorter engine_for(Size size, Transfer transfer = Transfer::automatic,
                       BackendChoice backend = BackendChoice::cuda) {
  const double focal = 0.62 * size.width;
  return Undistorter(
      {.intrinsics =
           Intrinsics{{focal, 0, size.width / 2.0, 0, focal, size.height / 2.0, 0, 0, 1}, {-0.28, 0.09, 0, 0}, size}},
      {.sampling = {Interpolation::linear}, .backend = backend, .transfer = transfer});
}

void time_mats(Size size) {
  Undistorter engine = engine_for(size);
  std::vector<cv::Mat> sources(4);
  for (cv::Mat& source : sources) cv::randu(source = cv::Mat(size.height, size.width, CV_8UC3), 0, 256);
  cv::Mat output = sources[0].clone();
  const FrameFormat format = image_view(output).format;
  const std::size_t bytes = packed_frame_bytes(format);
  const cuda::DeviceMemory from = cuda::allocate_device(bytes);
  const cuda::DeviceMemory to = cuda::allocate_device(bytes);
  NppRemap npp({engine.source_positions(size), {}});

  std::size_t turn = 0;
  const double ours = median_seconds(101, [&] { correct(engine, sources[++turn % 4], output); });
  const double peer = median_seconds(101, [&] {
    cuda::check(cudaMemcpy(from.get(), sources[++turn % 4].data, bytes, cudaMemcpyHostToDevice), "upload");
    npp(packed_frame_at(from.get(), format), packed_frame_at(to.get(), format), Interpolation::linear, nullptr);
    cuda::check(cudaMemcpy(output.data, to.get(), bytes, cudaMemcpyDeviceToHost), "download");
  });
  std::printf("cv::Mat %s: %.0f us, NPP loop %.0f us, %.2f times\n", to_string(size).c_str(), 1e6 * ours, 1e6 * peer,
              peer / ours);
}

void time_stream(Size size) {
  constexpr int frames = 400;
  Undistorter engine = engine_for(size);
  const FrameFormat format{&pixel_layout("rgb24"), size};
  FrameStream stream(engine, format, {.depth = 4});
  const auto frame_rate = [&] {
    return frames / seconds_for([&] {
             for (int submitted = 0; submitted < frames || stream.pending() > 0;) {
               if (submitted < frames && stream.submit(stream.acquire())) {
                 ++submitted;
               } else {
                 stream.collect();
               }
             }
           });
  };
  std::vector<std::pair<double, double>> rounds(7);
  for (auto& [ours, link] : rounds) {
    link = cuda::measure_link(packed_frame_bytes(format)).both_ways;
    ours = frame_rate();
  }
  std::ranges::sort(rounds, {}, [](const auto& round) { return round.first / round.second; });
  const auto [ours, link] = rounds[rounds.size() / 2];
  std::printf("stream %s: %.0f fps, link %.0f, %.1f %%\n", to_string(size).c_str(), ours, link, 100 * ours / link);
}

// The median and the 99th percentile of a step that is taken 1000 times a second.
template <class Step>
void print_paced_times(const char* name, Step step) {
  std::vector<double> times(2000);
  auto due = std::chrono::steady_clock::now();
  for (double& time : times) {
    std::this_thread::sleep_until(due += std::chrono::milliseconds(1));
    time = 1e6 * seconds_for(step);
  }
  std::ranges::sort(times);
  std::printf("  %s %.0f %.0f", name, times[1000], times[1980]);
}

// From acquire() until collect() has returned, beside the least that CUDA can be asked to do.
void time_round_trips(Size size) {
  std::printf("round trip %4d KB, p50 and p99 in us:", size.width * size.height / 1000);
  for (const auto& [name, transfer] :
       {std::pair{"mapped", Transfer::mapped}, {"copied", Transfer::copy}, {"on the CPU", Transfer::automatic}}) {
    Undistorter engine =
        engine_for(size, transfer, transfer == Transfer::automatic ? BackendChoice::cpu : BackendChoice::cuda);
    FrameStream stream(engine, {&pixel_layout("gray"), size});
    print_paced_times(name, [&] { stream.submit(stream.acquire()) && stream.collect(); });
  }
  const cuda::DeviceMemory word = cuda::allocate_device(4);
  const cuda::Stream stream = cuda::make_stream();
  print_paced_times("clearing one word", [&] {
    cudaMemsetAsync(word.get(), 0, 4, stream.get());
    cudaStreamSynchronize(stream.get());
  });
  std::printf("\n");
}

}  // namespace
}  // namespace undistort::test

int main() try {
  using undistort::Size;
  for (const Size size : {Size{640, 480}, {1920, 1080}, {3072, 2048}}) undistort::test::time_mats(size);
  for (const Size size : {Size{640, 480}, {3072, 2048}}) undistort::test::time_stream(size);
  for (const Size size : {Size{128, 80}, {400, 250}, {640, 480}}) undistort::test::time_round_trips(size);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
