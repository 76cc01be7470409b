#include "pipeline/live/input/source_pace.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

// A camera may be this much faster than it says, as at 30 frames a second for a nominal 25.
constexpr double fastest_camera = 1.25;
// With that margin, it covers cameras of 120 frames a second that state no rate.
constexpr double unstated_period = 0.01;
// One wrong timestamp proves nothing.
constexpr double longest_counted_step = 0.5;

// Seconds ahead of the clock. A camera that started before us is less far ahead than the first. The others let a source
// that has been that far ahead change sides within a second.
constexpr double lead_of_stored_data = 2;
constexpr double most_lead = 2.25;
constexpr double least_lead_once_ahead = 1.5;

// Either ends the opening burst: seconds of waiting that are not made up for, or slow frames in a row.
constexpr double longest_wait_in_burst = 0.5;
constexpr int most_slow_frames_in_burst = 8;

}  // namespace

void SourcePace::begin_connection(Kind kind, std::int64_t frame_period, bool is_stated) {
  const std::lock_guard lock(mutex_);
  link_ = {.kind = kind,
           .frame_period = frame_period,
           .is_period_stated = is_stated,
           .last_arrival = clock_(),
           .last_read = clock_(),
           .is_bursting = kind == Kind::unknown};
}

double SourcePace::begin_read() {
  const std::lock_guard lock(mutex_);
  return link_.reading_since.emplace(clock_()) - link_.last_read;
}

void SourcePace::end_read() {
  const std::lock_guard lock(mutex_);
  link_.is_bursting = is_in_doubt();
  const double now = link_.last_read = clock_();
  const double waited = now - std::exchange(link_.reading_since, std::nullopt).value_or(now);
  link_.waited += waited;
  link_.waited_since_gain += waited;
}

bool SourcePace::is_in_doubt() const {
  const double waiting = link_.reading_since ? clock_() - *link_.reading_since : 0;
  return link_.is_bursting && link_.waited_since_gain + waiting < longest_wait_in_burst &&
         link_.slow_frames < most_slow_frames_in_burst;
}

double SourcePace::seconds_played(const AVPacket& packet) {
  const double period = static_cast<double>(link_.frame_period) * 1e-6;
  if (packet_time(packet) == AV_NOPTS_VALUE) return link_.is_period_stated ? period : unstated_period;
  // Times of showing go back and forth, and Matroska gives H.264 no others at first.
  if (packet.dts == AV_NOPTS_VALUE || link_.last_time == AV_NOPTS_VALUE) return period;
  const double step = static_cast<double>(av_sat_sub64(packet.dts, link_.last_time)) * 1e-6;
  return std::clamp(step, 0.0, std::max(period, longest_counted_step));
}

double SourcePace::take(AVPacket& packet) {
  const std::lock_guard lock(mutex_);
  const double now = clock_();
  if (link_.kind != Kind::unknown) return now;
  const double played = seconds_played(packet);
  const double elapsed = now - std::exchange(link_.last_arrival, now);
  const double waited = std::exchange(link_.waited, 0);

  // Time outside the reads is owed to a camera, which will catch up. Stored data spends it waiting for the outputs.
  const double spent = link_.lead >= lead_of_stored_data ? std::min(elapsed, waited + played / 4) : elapsed;
  link_.lead += played - spent;
  if (link_.lead > 0) link_.lead = std::max(0.0, link_.lead - (fastest_camera - 1) * spent);
  if (link_.was_ahead) link_.lead = std::clamp(link_.lead, least_lead_once_ahead, most_lead);
  const bool is_ahead = link_.lead >= lead_of_stored_data;
  if (is_ahead) {
    stored_until_ = now;
    link_.was_ahead = was_ever_ahead_ = true;
  }

  const double gain = played - fastest_camera * waited;
  link_.shortfall = std::max(0.0, link_.shortfall - gain);
  link_.slow_frames = gain > 0 ? 0 : std::min(link_.slow_frames + 1, most_slow_frames_in_burst);
  if (link_.shortfall == 0) link_.waited_since_gain = 0;

  if (packet_time(packet) == AV_NOPTS_VALUE) {
    const bool seems_stored = link_.was_ahead
                                  ? is_ahead || link_.slow_frames < most_slow_frames_in_burst
                                  : link_.is_bursting && waited * 1e6 < static_cast<double>(link_.frame_period);
    const std::int64_t step = seems_stored ? link_.frame_period : std::max(1LL, std::llround(elapsed * 1e6));
    packet.pts = packet.dts = link_.last_time == AV_NOPTS_VALUE ? 0 : av_sat_add64(link_.last_time, step);
  }
  link_.last_time = packet.dts;
  return now;
}

void SourcePace::end_connection() {
  const std::lock_guard lock(mutex_);
  if (!link_.was_ahead && !is_in_doubt()) return;
  stored_until_ = clock_();
  link_.lead = most_lead;
  link_.is_bursting = false;
  was_ever_ahead_ = true;
}

bool SourcePace::keeps(double arrived) const {
  // In this order, since the doubt may end in a verdict meanwhile.
  if (const std::lock_guard lock(mutex_); is_in_doubt()) return true;
  return is_stored(arrived);
}

bool SourcePace::is_stored(double arrived) const {
  const std::lock_guard lock(mutex_);
  return link_.kind == Kind::replay ? has_recording_ : arrived <= stored_until_;
}

bool SourcePace::is_replay() const {
  const std::lock_guard lock(mutex_);
  return link_.kind == Kind::replay;
}

bool SourcePace::is_ahead() const {
  const std::lock_guard lock(mutex_);
  return link_.lead >= lead_of_stored_data;
}

bool SourcePace::was_ever_ahead() const {
  const std::lock_guard lock(mutex_);
  return was_ever_ahead_;
}

double Pacer::delay(std::int64_t time, double now) {
  constexpr std::int64_t longest_step = 60 * AV_TIME_BASE;
  constexpr double longest_lapse = 0.1;
  const std::int64_t last = std::exchange(last_, time);
  if (last == AV_NOPTS_VALUE) {
    due_ = now;
    return 0;
  }
  std::int64_t step = av_sat_sub64(time, last);
  step = std::min(step >= 0 && step <= longest_step ? step : frame_period_, horizon_);
  horizon_ -= step;
  due_ += static_cast<double>(step) * 1e-6;
  if (now - due_ > longest_lapse) due_ = now;
  return std::max(0.0, due_ - now);
}

double Pacer::delay(AVPacket& packet, double now) {
  // Matroska gives H.264 no decoding times at first.
  const std::int64_t following = last_ != AV_NOPTS_VALUE ? last_ + frame_period_ : 0;
  if (packet_time(packet) == AV_NOPTS_VALUE) packet.pts = packet.dts = following;
  return delay(packet.dts != AV_NOPTS_VALUE ? packet.dts : following, now);
}

}  // namespace undistort
