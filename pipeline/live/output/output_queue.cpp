#include "pipeline/live/output/output_queue.h"

#include <algorithm>
#include <utility>

#include "pipeline/ffmpeg/compat.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{1} << 30;
constexpr double fresh_periods = 0.25;  // To wait for the next frame would gain little over one so young.
constexpr double sound_patience = 3;    // Seconds: a recording's backlog, and sound that is sent ahead of its pictures.

std::size_t bytes_held(const AVFrame& frame) {
  std::size_t bytes = 0;
  for (const AVBufferRef* buffer : frame.buf) bytes += buffer != nullptr ? buffer->size : 0;
  return bytes;
}

}  // namespace

void OutputQueue::set_patience(double seconds) {
  const std::lock_guard lock(mutex_);
  patience_ = seconds;
}

void OutputQueue::set_down(bool is_down) {
  const std::lock_guard lock(mutex_);
  is_down_ = is_down;
}

OutputQueue::Drops OutputQueue::drops() const {
  const std::lock_guard lock(mutex_);
  return drops_;
}

void OutputQueue::drop_oldest() {
  bytes_ -= frames_.front().bytes;
  frames_.pop_front();
  ++(is_down_ ? drops_.down : drops_.slow);
  is_behind_ = true;
}

// Going by the time waited, and not by a count, lets a burst from the network through to an output that is quick.
void OutputQueue::drop_late(double now) {
  while (frames_.size() > 1) {
    const AVFrame& oldest = *frames_[0].shot->source;
    const double period = std::min(frames_[1].shot->source->pts - oldest.pts, frame_duration(oldest)) * 1e-6;
    if (now - frames_[0].since < std::max(patience_, period) && bytes_ <= most_queued_bytes) break;
    drop_oldest();
  }
}

void OutputQueue::push(ShotPtr shot) {
  const double now = steady_seconds();
  const std::size_t bytes = bytes_held(*shot->source);
  std::unique_lock lock(mutex_);
  frames_.push_back({std::move(shot), now, bytes});
  bytes_ += bytes;
  if (is_shut_) drop_oldest();
  drop_late(now);
  lock.unlock();
  changed_.notify_one();
}

void OutputQueue::push_sound(const AVPacket& packet) {
  const double now = steady_seconds();
  const std::lock_guard lock(mutex_);
  sound_.push_back({clone_packet(packet), now});
  while (now - sound_.front().since > sound_patience) sound_.pop_front();
}

void OutputQueue::close() {
  const std::lock_guard lock(mutex_);
  is_closed_ = true;
  changed_.notify_one();
}

bool OutputQueue::is_finished() const {
  const std::lock_guard lock(mutex_);
  return is_closed_ && frames_.empty();
}

ShotPtr OutputQueue::wait_for_frame(double seconds) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::duration<double>(seconds), [this] { return is_closed_ || !frames_.empty(); });
  drop_late(steady_seconds());
  return frames_.empty() ? nullptr : frames_.front().shot;
}

void OutputQueue::wait_for_fresh_frame() {
  std::unique_lock lock(mutex_);
  const double now = steady_seconds();
  drop_late(now);
  const ShotPtr newest = frames_.back().shot;
  const double period = static_cast<double>(frame_duration(*newest->source)) * 1e-6;
  if (now - last_taken_ < period) is_behind_ = false;
  if (!is_behind_ || now - frames_.front().since < fresh_periods * period) return;
  changed_.wait_for(lock, std::chrono::duration<double>(period),
                    [&] { return is_closed_ || frames_.back().shot != newest; });
  while (frames_.size() > 1) drop_oldest();
}

std::vector<PacketPtr> OutputQueue::take_sound(std::int64_t until) {
  std::vector<PacketPtr> due;
  for (WaitingSound& sound : sound_) {
    if (sound.packet->pts < until) due.push_back(std::move(sound.packet));
  }
  std::erase_if(sound_, [](const WaitingSound& sound) { return !sound.packet; });
  return due;
}

OutputQueue::Taken OutputQueue::take() {
  const std::lock_guard lock(mutex_);
  last_taken_ = steady_seconds();
  drop_late(last_taken_);
  ShotPtr shot = std::move(frames_.front().shot);
  bytes_ -= frames_.front().bytes;
  frames_.pop_front();
  const std::int64_t end = shot->source->pts + frame_duration(*shot->source);
  return {std::move(shot), take_sound(end)};
}

std::vector<PacketPtr> OutputQueue::take_lone_sound() {
  constexpr double longest_wait_for_frame = 0.5;
  const std::lock_guard lock(mutex_);
  if (!frames_.empty() || sound_.empty() || steady_seconds() - sound_.front().since < longest_wait_for_frame) return {};
  return take_sound(INT64_MAX);
}

std::vector<PacketPtr> OutputQueue::shut() {
  const std::lock_guard lock(mutex_);
  is_shut_ = true;
  while (!frames_.empty()) drop_oldest();
  return take_sound(INT64_MAX);
}

}  // namespace undistort
