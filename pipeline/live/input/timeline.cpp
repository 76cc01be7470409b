#include "pipeline/live/input/timeline.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

constexpr std::int64_t one_second = AV_TIME_BASE;
constexpr std::int64_t longest_step_back = one_second / 2;
constexpr std::int64_t deepest_reordering_time = 16 * one_second;
constexpr std::int64_t longest_step_ahead = 5 * one_second;
constexpr std::int64_t longest_gap = 3600 * one_second;  // MP4 has 31 bits for a frame's duration.
constexpr std::int64_t widest_sound_lead = 10 * one_second;

std::int64_t whole_microseconds(double seconds) { return std::llround(seconds * one_second); }

}  // namespace

void LiveTimeline::begin_connection(double now, std::int64_t frame_period) {
  connected_ = now;
  frame_period_ = frame_period;
  offset_.reset();
}

std::int64_t LiveTimeline::time_after_pause(double until) const {
  if (!latest_) return 0;
  return *latest_ + std::min(std::max(whole_microseconds(until - last_arrival_), frame_period_), longest_gap);
}

void LiveTimeline::place_video(AVPacket& packet, double now) {
  const bool has_time = packet_time(packet) != AV_NOPTS_VALUE;
  if (!has_time && offset_) {
    packet.pts = packet.dts = last_ + std::max<std::int64_t>(1, whole_microseconds(now - last_arrival_)) - *offset_;
  } else if (!has_time) {
    packet.pts = packet.dts = 0;
  }
  const std::int64_t stated = packet.dts != AV_NOPTS_VALUE ? packet.dts : packet.pts;
  // Times of showing go back and forth.
  const bool is_in_order = std::exchange(had_decoding_time_, packet.dts != AV_NOPTS_VALUE) && had_decoding_time_;
  const std::int64_t leeway = is_in_order ? 0 : deepest_reordering_time;
  if (!offset_) {
    // Probing makes the first packets arrive late.
    offset_ = av_sat_sub64(time_after_pause(has_time ? connected_ : now), stated);
  } else if (const std::int64_t step = av_sat_sub64(av_sat_add64(stated, *offset_), last_);
             step < -longest_step_back - leeway ||
             step > std::min(whole_microseconds(now - last_arrival_) + longest_step_ahead + leeway, longest_gap)) {
    offset_ = av_sat_sub64(time_after_pause(now), stated);
  }
  shift_packet(packet, *offset_);
  last_ = av_sat_add64(stated, *offset_);
  last_arrival_ = now;
  latest_ = std::max({latest_.value_or(0), last_, std::min(packet.pts, last_ + longest_step_ahead)});
}

bool LiveTimeline::place_sound(AVPacket& packet) {
  if (!offset_ || packet.pts == AV_NOPTS_VALUE) return false;
  shift_packet(packet, *offset_);
  if (std::ssize(last_sound_) <= packet.stream_index) last_sound_.resize(packet.stream_index + 1, AV_NOPTS_VALUE);
  std::int64_t& last = last_sound_[packet.stream_index];
  if (packet.pts <= last || packet.pts < last_ - widest_sound_lead || packet.pts > last_ + widest_sound_lead) {
    return false;
  }
  last = packet.pts;
  return true;
}

}  // namespace undistort
