#include "warp/throughput.h"

#include <array>

#include "warp/stopwatch.h"

namespace undistort {
namespace {

struct Seat {
  Frame source;
  Frame output;
  std::unique_ptr<Job> job;
};

double overlap_ms(const TimeSpan& a, const TimeSpan& b) {
  return std::max(std::min(a.end_ms, b.end_ms) - std::max(a.start_ms, b.start_ms), 0.0);
}

}  // namespace

Throughput measure_throughput(Backend& backend, Warp& warp, const ConstFrameView& source, const FrameFormat& output,
                              double seconds) {
  constexpr int in_flight = 4;
  std::array<Seat, in_flight> seats;
  for (Seat& seat : seats) {
    seat.source = ring_frame(backend, source.format);
    seat.output = ring_frame(backend, output);
    copy_frame(source, seat.source.view);
    seat.job = warp.submit(seat.source.view, seat.output.view);
  }
  for (Seat& seat : seats) seat.job.reset();  // That round allocated the device's buffers.

  std::vector<StageTimes> times;
  const double start = steady_seconds();
  for (int turn = 0, running = 0; turn < in_flight || running > 0; ++turn) {
    Seat& seat = seats[turn % in_flight];
    if (seat.job != nullptr) {
      times.push_back(seat.job->wait());
      seat.job.reset();
      --running;
    }
    if (turn >= in_flight && steady_seconds() - start > seconds) continue;
    seat.job = warp.submit(seat.source.view, seat.output.view);
    ++running;
  }

  const int count = static_cast<int>(times.size());
  Throughput result{.frames_per_second = count / (steady_seconds() - start)};
  for (int k = 0; k < count; ++k) {
    result.upload_ms += times[k].upload.ms() / count;
    result.kernel_ms += times[k].kernel.ms() / count;
    result.download_ms += times[k].download.ms() / count;
    for (int later = k + 1; later < std::min(k + in_flight, count); ++later) {
      result.kernel_overlap += overlap_ms(times[k].kernel, times[later].upload) / count;
      result.download_overlap += overlap_ms(times[k].download, times[later].upload) / count;
    }
  }
  result.kernel_overlap /= result.kernel_ms;
  if (result.download_ms > 0) result.download_overlap /= result.download_ms;
  return result;
}

}  // namespace undistort
