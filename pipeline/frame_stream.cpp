#include "pipeline/frame_stream.h"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace undistort {

struct FrameStream::State {
  struct Pending {
    Frame source;
    Frame output;
    std::unique_ptr<Job> job;
  };

  Frame packed_frame(const FrameFormat& format) const {
    const Buffer buffer = undistorter.allocate(packed_frame_bytes(format));
    return {buffer, packed_frame_at(buffer.get(), format)};
  }

  Undistorter& undistorter;
  const FrameFormat source;
  const FrameFormat output;
  const int depth;
  std::mutex mutex;
  std::condition_variable filled;
  std::deque<Pending> queue;
};

FrameStream::FrameStream(Undistorter& undistorter, const FrameFormat& source, const Options& options) {
  if (options.depth < 1) throw UsageError("a stream's depth must be 1 or more");
  FrameFormat output = options.output.value_or(source);
  output.size = undistorter.output_size(source.size);
  undistorter.prepare(source, output);
  state_.reset(new State{undistorter, source, output, options.depth});  // NOLINT(modernize-make-unique): an aggregate.
}

FrameStream::~FrameStream() = default;

Frame FrameStream::acquire() { return state_->packed_frame(state_->source); }

bool FrameStream::submit(Frame source) {
  if (source.view.format != state_->source) {
    throw UsageError("a frame's layout, size, range, matrix or siting is not its stream's");
  }
  if (pending() >= state_->depth) return false;
  State::Pending next{std::move(source), state_->packed_frame(state_->output)};
  next.job = state_->undistorter.submit(next.source.view, next.output.view, Timing::off);
  const std::lock_guard lock(state_->mutex);
  state_->queue.push_back(std::move(next));
  state_->filled.notify_one();
  return true;
}

std::optional<Frame> FrameStream::collect(std::chrono::nanoseconds patience) {
  using namespace std::chrono_literals;
  std::unique_lock lock(state_->mutex);
  // The clock would overflow on nanoseconds::max().
  const auto limit = std::min<std::chrono::nanoseconds>(patience, 1'000'000h);
  if (!state_->filled.wait_for(lock, limit, [this] { return !state_->queue.empty(); })) return std::nullopt;
  State::Pending oldest = std::move(state_->queue.front());
  state_->queue.pop_front();
  lock.unlock();
  oldest.job->wait();
  return std::move(oldest.output);
}

int FrameStream::pending() const {
  const std::lock_guard lock(state_->mutex);
  return static_cast<int>(state_->queue.size());
}

}  // namespace undistort
