#pragma once

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

inline constexpr AVRational microseconds{1, AV_TIME_BASE};

// These leave the largest and smallest values, which stand for "no bound" and "no time", as they are.
inline std::int64_t rescale_time(std::int64_t time, AVRational from, AVRational to) {
  return av_rescale_q_rnd(time, from, to, static_cast<AVRounding>(AV_ROUND_NEAR_INF | AV_ROUND_PASS_MINMAX));
}
inline std::int64_t to_microseconds(std::int64_t time, const AVStream& stream) {
  return rescale_time(time, stream.time_base, microseconds);
}
inline std::int64_t from_microseconds(std::int64_t time, const AVStream& stream) {
  return rescale_time(time, microseconds, stream.time_base);
}

// When a packet is shown, or failing that decoded, or AV_NOPTS_VALUE.
inline std::int64_t packet_time(const AVPacket& packet) {
  return packet.pts != AV_NOPTS_VALUE ? packet.pts : packet.dts;
}

inline void shift_packet(AVPacket& packet, std::int64_t ticks) {
  if (packet.pts != AV_NOPTS_VALUE) packet.pts = av_sat_add64(packet.pts, ticks);
  if (packet.dts != AV_NOPTS_VALUE) packet.dts = av_sat_add64(packet.dts, ticks);
}

}  // namespace undistort
