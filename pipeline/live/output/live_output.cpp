#include "pipeline/live/output/live_output.h"

#include "config/log.h"
#include "cuda/trace.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/live/waiting.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr double idle_seconds = 0.05;

}  // namespace

LiveOutput::LiveOutput(std::string name, Supply supply, const MakeSink& make_sink, OnFrame on_frame)
    : name_(std::move(name)), supply_(std::move(supply)), on_frame_(std::move(on_frame)) {
  std::promise<void> started;
  std::future<void> outcome = started.get_future();
  thread_ = std::jthread([this, &make_sink, promise = std::move(started)]() mutable { serve(make_sink, promise); });
  outcome.get();
}

LiveOutput::~LiveOutput() { cut_off(); }

void LiveOutput::prepare(const Shot& first) {
  const std::lock_guard lock(mutex_);
  if (sink_ == nullptr) return;
  sink_->prepare(first);
  prepared_format_ = sink_->format();
}

void LiveOutput::push_sound(const AVPacket& packet) {
  if (traits_.takes_sound && !has_ended_) queue_.push_sound(packet, supply_.stop);
}

void LiveOutput::close() {
  queue_.close();
  if (!is_up_ && queue_.drops().down > 0) cut_off();
}

void LiveOutput::cut_off() {
  queue_.close();
  unblock_.request_stop();
}

void LiveOutput::finish() {
  if (thread_.joinable()) thread_.join();
  if (engine_failure_) std::rethrow_exception(engine_failure_);
}

OutputReport LiveOutput::report() const {
  const OutputQueue::Drops drops = queue_.drops();
  const std::lock_guard lock(mutex_);
  OutputReport own{.name = name_,
                   .is_recording = traits_.is_recording,
                   .stats = recorder_.summary(),
                   .dropped_as_slow = drops.slow,
                   .dropped_while_down = drops.down + lost_in_failures_,
                   .dropped_at_end = drops.at_end,
                   .lost_with_files = loss_.frames,
                   .failure = failure_,
                   .loss = loss_.line};
  own.stats.frames -= loss_.frames;
  return own;
}

void LiveOutput::serve(const MakeSink& make_sink, std::promise<void>& started) {
  std::unique_ptr<LiveSink> sink;
  try {
    sink = make_sink(unblock_.get_token());
  } catch (...) {
    return started.set_exception(std::current_exception());
  }
  sink_ = sink.get();
  traits_ = sink->traits();
  queue_.set_rules({traits_.patience, traits_.is_recording, supply_.wait_for_reader});
  started.set_value();

  try {
    deliver_all(*sink);
  } catch (...) {
    engine_failure_ = std::current_exception();
  }
  std::vector<PacketPtr> sound = queue_.shut();
  if (is_up_) {
    attempt(*sink, [&] {
      sink->write_sound({.packets = std::move(sound)});
      sink->finish();
    });
  }
  const LiveSink::Loss loss = sink->loss();
  const bool has_missed_frames = queue_.drops().down > 0;
  std::unique_lock lock(mutex_);
  if (traits_.awaits_readers && !is_hopeless_) {
    failure_.clear();
  } else if (failure_.empty() && has_missed_frames && recorder_.frames() == 0) {
    failure_ = name_ + ": has never connected";
    logger().error("{}", failure_);
  }
  loss_ = loss;
  sink_ = nullptr;
  lock.unlock();
  sink.reset();
  has_ended_ = true;
}

void LiveOutput::deliver_all(LiveSink& sink) {
  BackOff back_off;
  double up_since = 0;
  while (!queue_.is_finished() && !unblock_.stop_requested()) {
    const ShotPtr next = queue_.wait_for_frame(idle_seconds);
    const bool was_up = is_up_;
    if (next && was_up && traits_.shows_at_once && supply_.pace.is_ahead()) wait_until_due(*next);
    if (next ? deliver_next(sink, *next) : attempt(sink, [&] { pass_time(sink); })) {
      if (!was_up) up_since = supply_.pace.now();
      continue;
    }
    if (!traits_.can_reopen || is_hopeless_) return;
    // A server that takes each connection only to drop it is not asked ten times a second.
    if (was_up && supply_.pace.now() - up_since > 1) back_off.reset();
    back_off.wait(unblock_.get_token());
  }
}

void LiveOutput::wait_until_due(const Shot& next) {
  if (!pacer_) pacer_.emplace(frame_duration(*next.source));
  sleep_unless_stopped(pacer_->delay(next.source->pts, supply_.pace.now()), unblock_.get_token());
}

void LiveOutput::pass_time(LiveSink& sink) {
  sink.idle();
  if (!is_up_) return;
  if (std::vector<PacketPtr> sound = queue_.take_lone_sound(); !sound.empty())
    sink.write_sound({.packets = std::move(sound)});
}

// False if the sink failed. A failure of the engine is thrown.
bool LiveOutput::deliver_next(LiveSink& sink, const Shot& next) {
  if (!attempt(sink, [&] { sink.open(next); })) return false;
  const bool was_up = is_up_.exchange(true);
  if (was_up && traits_.hides_backlog) queue_.wait_for_fresh_frame();
  OutputQueue::Taken taken = queue_.take();
  if (!was_up) queue_.set_state(OutputQueue::State::up);

  const Shot& shot = *taken.shot;
  Corrected corrected = sink.correct(shot);
  const double handed_over = supply_.pace.now();
  const bool is_written = attempt(sink, [&] {
    const TraceRange range("encode");
    sink.write(shot, {.frame = std::move(corrected.frame), .packets = std::move(taken.sound)});
  });
  const StageMilliseconds costs{.capture = shot.decode_ms,
                                .upload = corrected.times.upload.ms(),
                                .kernel = corrected.times.kernel.ms(),
                                .download = corrected.times.download.ms(),
                                .encode = 1000 * (supply_.pace.now() - handed_over)};
  const double delay_ms = 1000 * (handed_over - shot.arrived);
  if (is_written && on_frame_) on_frame_(costs, delay_ms);

  const std::lock_guard lock(mutex_);
  if (!is_written) {
    ++lost_in_failures_;
    return false;
  }
  recorder_.add_frame(costs, delay_ms);
  if (!std::exchange(failure_, {}).empty()) logger().info("{}: is back", name_);
  return true;
}

bool LiveOutput::attempt(LiveSink& sink, const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const std::exception& failure) {
    is_up_ = false;
    // Being cut off at the end is no failure, except for a recording, which never waits.
    const bool was_cut_off = unblock_.stop_requested() && !traits_.is_recording;
    if (!was_cut_off) {
      queue_.set_state(OutputQueue::State::down);
      const std::lock_guard lock(mutex_);
      is_hopeless_ = recorder_.frames() == 0 && dynamic_cast<const UsageError*>(&failure) != nullptr;
      const bool retries = traits_.can_reopen && !is_hopeless_;
      if (std::exchange(failure_, failure.what()) != failure.what()) {
        logger().log(retries ? spdlog::level::warn : spdlog::level::err, "{}{}", failure_,
                     retries ? "; trying again" : "");
      }
    }
    sink.abandon();
    return false;
  }
}

}  // namespace undistort
