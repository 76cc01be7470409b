#include "pipeline/live/output/output_queue.h"

#include <algorithm>
#include <utility>

#include "pipeline/ffmpeg/compat.h"

namespace undistort {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{1} << 30;
// Stored data waits at these.
constexpr std::size_t most_stored_frames = 250;
constexpr std::size_t most_stored_frame_bytes = std::size_t{256} << 20;
constexpr std::size_t most_stored_sounds = 10'000;

// Time alone can end the reason to wait.
constexpr std::chrono::milliseconds look_again{50};

constexpr double seconds_without_patience = 2;
constexpr double fresh_periods = 0.25;  // To wait for the next frame would gain little over one so young.
constexpr double sound_patience = 3;    // Seconds: a recording's backlog, and sound that is sent ahead of its pictures.

std::size_t bytes_held(const AVFrame& frame) {
  std::size_t bytes = 0;
  for (const AVBufferRef* buffer : frame.buf) bytes += buffer != nullptr ? buffer->size : 0;
  return bytes;
}

}  // namespace

void OutputQueue::set_rules(const Rules& rules) {
  const std::lock_guard lock(mutex_);
  rules_ = rules;
}

void OutputQueue::set_state(State state) {
  const std::lock_guard lock(mutex_);
  state_ = state;
}

OutputQueue::Drops OutputQueue::drops() const {
  const std::lock_guard lock(mutex_);
  return drops_;
}

bool OutputQueue::can_hold_source() const {
  if (state_ == State::down) return false;
  if (rules_.is_recording) return true;
  return !pace_.is_replay() &&
         (state_ == State::up || !first_push_ || pace_.now() - *first_push_ < rules_.wait_for_reader);
}

bool OutputQueue::is_awaited() const {
  const std::lock_guard lock(mutex_);
  return rules_.is_recording ? state_ != State::down : first_push_ && keeps(last_arrival_);
}

bool OutputQueue::is_full(double arrived) const {
  if (frames_.size() < 2 || !keeps(arrived)) return false;
  return bytes_ > most_queued_bytes ||
         ((frames_.size() >= most_stored_frames || bytes_ > most_stored_frame_bytes) && pace_.is_stored(arrived));
}

void OutputQueue::drop_oldest() {
  bytes_ -= frames_.front().bytes;
  frames_.pop_front();
  ++(state_ == State::up ? drops_.slow : drops_.down);
  is_behind_ = true;
  if (!rules_.is_recording && state_ == State::up) patient_from_ = pace_.now() + seconds_without_patience;
}

// Going by the time waited, and not by a count, lets a burst from the network through to an output that is quick.
void OutputQueue::drop_late(double now) {
  if (is_closed_ && rules_.is_recording && state_ != State::down) return;
  while (frames_.size() > 1) {
    const bool overflows = bytes_ > most_queued_bytes;
    if (keeps(overflows ? last_arrival_ : frames_[0].shot->arrived)) break;
    const AVFrame& oldest = *frames_[0].shot->source;
    const double period = std::min(frames_[1].shot->source->pts - oldest.pts, frame_duration(oldest)) * 1e-6;
    if (now - frames_[0].since < std::max(now >= patient_from_ ? rules_.patience : 0, period) && !overflows) break;
    drop_oldest();
  }
}

void OutputQueue::push(ShotPtr shot, const std::stop_token& stop) {
  const std::size_t bytes = bytes_held(*shot->source);
  std::unique_lock lock(mutex_);
  while (is_full(shot->arrived) && !stop.stop_requested()) emptied_.wait_for(lock, look_again);
  const double now = pace_.now();
  if (!first_push_) first_push_ = now;
  last_arrival_ = shot->arrived;
  frames_.push_back({std::move(shot), now, bytes});
  bytes_ += bytes;
  if (is_shut_) drop_oldest();
  drop_late(now);
  lock.unlock();
  changed_.notify_one();
}

void OutputQueue::push_sound(const AVPacket& packet, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (sound_.size() >= most_stored_sounds && keeps(sound_.front().since) && !stop.stop_requested()) {
    emptied_.wait_for(lock, look_again);
  }
  if (is_shut_) return;
  const double now = pace_.now();
  sound_.push_back({clone_packet(packet), now});
  while (now - sound_.front().since > sound_patience && !keeps(sound_.front().since)) sound_.pop_front();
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
  drop_late(pace_.now());
  return frames_.empty() ? nullptr : frames_.front().shot;
}

void OutputQueue::wait_for_fresh_frame() {
  std::unique_lock lock(mutex_);
  const double now = pace_.now();
  drop_late(now);
  const ShotPtr newest = frames_.back().shot;
  const double period = static_cast<double>(frame_duration(*newest->source)) * 1e-6;
  if (now - last_taken_ < period) is_behind_ = false;
  if (!is_behind_ || keeps(frames_.front().shot->arrived) || now - frames_.front().since < fresh_periods * period)
    return;
  changed_.wait_for(lock, std::chrono::duration<double>(period),
                    [&] { return is_closed_ || frames_.back().shot != newest; });
  while (frames_.size() > 1 && !keeps(frames_.front().shot->arrived)) drop_oldest();
}

std::vector<PacketPtr> OutputQueue::take_sound(std::int64_t until) {
  std::vector<PacketPtr> due;
  for (WaitingSound& sound : sound_) {
    if (sound.packet->pts < until) due.push_back(std::move(sound.packet));
  }
  std::erase_if(sound_, [](const WaitingSound& sound) { return !sound.packet; });
  emptied_.notify_all();
  return due;
}

OutputQueue::Taken OutputQueue::take() {
  const std::lock_guard lock(mutex_);
  last_taken_ = pace_.now();
  drop_late(last_taken_);
  ShotPtr shot = std::move(frames_.front().shot);
  bytes_ -= frames_.front().bytes;
  frames_.pop_front();
  taken_until_ = shot->source->pts + frame_duration(*shot->source);
  return {std::move(shot), take_sound(taken_until_)};
}

std::vector<PacketPtr> OutputQueue::take_lone_sound() {
  constexpr double longest_wait_for_frame = 0.5;
  const std::lock_guard lock(mutex_);
  if (!frames_.empty() || sound_.empty() || pace_.now() - sound_.front().since < longest_wait_for_frame) return {};
  // Stored sound is read ahead of frames that are still to be decoded.
  if (!pace_.is_replay() && keeps(sound_.front().since) && sound_.size() < most_stored_sounds) return {};
  return take_sound(INT64_MAX);
}

void OutputQueue::end_sound_with_frames() {
  const std::lock_guard lock(mutex_);
  ends_sound_with_frames_ = true;
}

std::vector<PacketPtr> OutputQueue::shut() {
  const std::lock_guard lock(mutex_);
  is_shut_ = true;
  drops_.at_end = std::ssize(frames_);
  while (!frames_.empty()) drop_oldest();
  std::vector<PacketPtr> left = take_sound(ends_sound_with_frames_ ? taken_until_ : INT64_MAX);
  sound_.clear();
  return left;
}

}  // namespace undistort
