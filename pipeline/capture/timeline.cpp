#include "pipeline/capture/timeline.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

constexpr std::int64_t one_second = AV_TIME_BASE;
constexpr std::int64_t one_hour = 3600 * one_second;
constexpr std::int64_t latest_time = std::int64_t{1} << 56;
constexpr std::int64_t usual_jitter = one_second / 10;
constexpr std::int64_t usual_interleaving = 2 * one_second;
constexpr std::int64_t widest_interleaving = 10 * one_second;
constexpr std::int64_t longest_outlier_run = 6 * one_second;  // A Matroska cluster lasts up to five.

// In H.264 and HEVC, at most 16 frames are stored before a frame and shown after it. No standard limits those that are
// stored after it and shown before, but encoders stop at 32.
constexpr std::size_t most_frames_ahead = 16;
constexpr int most_frames_behind = 36;

constexpr std::size_t most_waiting_packets = 4096;
constexpr std::size_t most_waiting_bytes = std::size_t{128} << 20;

// Bounded, so that sums of damaged times cannot overflow.
std::int64_t bounded_microseconds(std::int64_t ticks, const AVStream& stream) {
  return ticks == AV_NOPTS_VALUE ? ticks : std::clamp(to_microseconds(ticks, stream), -latest_time, latest_time);
}

// Whether one wrong bit in an MPEG timestamp, which counts at 90 kHz, would make this jump. FFmpeg adds 26.5 hours to
// some of those, taking them for a clock that has wrapped.
bool is_like_flipped_bit(std::int64_t jump, std::int64_t step) {
  const double seconds = std::abs(jump) * 1e-6;
  const double nearest = std::exp2(std::round(std::log2(seconds * 90'000))) / 90'000;
  return std::abs(jump) > one_hour ||
         (seconds > 2 && std::abs(seconds - nearest) < 4e-6 * std::min(step, usual_jitter));
}

std::string stream_noun(const AVStream& stream) {
  const AVMediaType type = stream.codecpar->codec_type;
  return type == AVMEDIA_TYPE_VIDEO      ? "video"
         : type == AVMEDIA_TYPE_AUDIO    ? "sound"
         : type == AVMEDIA_TYPE_SUBTITLE ? "subtitles"
                                         : "data";
}

std::string describe_jump(std::int64_t jump) {
  return fmt::format("{:.2f} s {}", std::abs(jump) * 1e-6, jump < 0 ? "back" : "ahead");
}

}  // namespace

Timeline::Rules timeline_rules(const AVFormatContext& container) {
  Timeline::Rules rules{.may_restart = (container.iformat->flags & AVFMT_TS_DISCONT) != 0,
                        .derives_decoding_times = is_named(container.iformat->name, "matroska")};
  // FFmpeg takes a clock that restarts over a minute below its first time for one that wrapped, and adds 26.5 hours.
  if (rules.may_restart) rules.longest_gap = one_hour;
  if (container.duration > 0 && container.duration_estimation_method == AVFMT_DURATION_FROM_STREAM) {
    rules.declared_end = av_sat_add64(std::max<std::int64_t>(container.start_time, 0), container.duration);
  }
  return rules;
}

Timeline::Timeline(const AVFormatContext& container, int video, const Rules& rules)
    : container_(container), video_(video), rules_(rules) {
  add_tracks();
}

// Streams may appear at any packet.
void Timeline::add_tracks() {
  while (tracks_.size() < container_.nb_streams) {
    const AVStream& stream = *container_.streams[tracks_.size()];
    const AVMediaType type = stream.codecpar->codec_type;
    const bool has_rate = stream.avg_frame_rate.num > 0 && stream.avg_frame_rate.den > 0;
    const AVRational period = has_rate ? av_inv_q(stream.avg_frame_rate) : AVRational{1, 25};
    tracks_.push_back({.is_sparse = type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO,
                       .reorders = stream.codecpar->video_delay > 0,
                       .step = std::max<std::int64_t>(1, rescale_time(1, period, microseconds))});
  }
}

void Timeline::push(PacketPtr packet, double arrival) {
  add_tracks();
  // What an edit list hides may lie anywhere.
  const bool is_hidden = (packet->flags & AV_PKT_FLAG_DISCARD) != 0;
  const std::int64_t time = is_hidden
                                ? AV_NOPTS_VALUE
                                : bounded_microseconds(packet_time(*packet), *container_.streams[packet->stream_index]);
  if (time == latest_time || time == -latest_time) {
    packet->pts = packet->dts = from_microseconds(time, *container_.streams[packet->stream_index]);
  }
  waiting_bytes_ += packet->size;
  entries_.push_back({std::move(packet), time, arrival});
  settle();
}

void Timeline::finish() {
  has_ended_ = true;
  settle();
}

PacketPtr Timeline::pop() {
  const auto next = rules_.is_live ? std::ranges::find(entries_, true, &Entry::is_placed) : entries_.begin();
  if (next == entries_.end() || !next->is_placed) return nullptr;
  PacketPtr packet = std::move(next->packet);
  entries_.erase(next);
  waiting_bytes_ -= packet->size;
  return packet;
}

// Whether a packet must be shown after all that its stream has had. Some files mark even B-frames as key frames.
bool Timeline::is_ordered(const Entry& entry) const {
  if (stream_of(entry).codecpar->codec_type != AVMEDIA_TYPE_VIDEO) return true;
  const Track& track = track_of(entry);
  return (entry.packet->flags & AV_PKT_FLAG_KEY) != 0 &&
         (!track.reorders || (track.has_delta_frames && entry.packet->pts != AV_NOPTS_VALUE));
}

std::int64_t Timeline::step_of(const Entry& entry) const {
  const std::int64_t stated = bounded_microseconds(entry.packet->duration, stream_of(entry));
  return stated > 0 ? std::min(stated, one_hour) : track_of(entry).step;
}

bool Timeline::cannot_wait() const {
  return has_ended_ || entries_.size() > most_waiting_packets || waiting_bytes_ > most_waiting_bytes;
}

Timeline::Range Timeline::range_for(const Entry& entry) const {
  const Track& track = track_of(entry);
  const std::int64_t video_time = entry.video_time.value_or(0);
  if (track.latest.empty()) return {video_time - usual_interleaving, video_time, video_time + usual_interleaving};

  const std::int64_t reach = track.reorders ? (most_frames_behind + 4) * track.step : 3 * track.step;
  // The very greatest time is passed over, since it may be an outlier too small to have been noticed.
  const std::size_t rank = is_ordered(entry) ? std::min<std::size_t>(1, track.latest.size() - 1) : most_frames_ahead;
  const std::int64_t floor =
      rank < track.latest.size() ? track.latest[rank] : track.latest.back() - reach - usual_interleaving;
  // The video is the more tolerant, so that the other streams notice each new clock that it takes.
  const std::int64_t low = floor - (is_video(entry) ? 2 : 1) * usual_jitter;
  if (!track.is_sparse) return {low, track.end, track.end + std::max(reach, usual_jitter)};
  const std::int64_t expected = std::max(video_time, track.latest.front());
  return {std::max(low, video_time - usual_interleaving), expected, expected + usual_interleaving};
}

Timeline::Jump Timeline::classify(std::size_t index, const Range& range) const {
  const Entry& entry = entries_[index];
  const Track& track = track_of(entry);
  const std::int64_t time = entry.time + track.offset;
  const std::int64_t jump = time - range.expected;
  const bool is_ahead = time > range.high;
  // Subtitles may lag behind the video, and are wrong only if they are out of order.
  const bool is_backward = !is_ahead && (!track.is_sparse || (!track.latest.empty() && time < track.latest.front()));

  // The length of later video that decides. Times that come back from ahead show it within the span of their jump.
  std::int64_t horizon = rules_.is_live && !is_video(entry) ? one_second
                         : track.is_sparse                  ? 5 * longest_outlier_run
                                                            : longest_outlier_run;
  horizon = std::max(horizon, range.high - range.expected);
  if (is_ahead) horizon = std::min(horizon, jump + (is_video(entry) ? 0 : one_second));

  // Live video does not stay in the queue behind a packet that waits.
  const bool has_waited = rules_.is_live && entry.video_time && tracks_[video_].end - *entry.video_time > horizon;

  int frames_behind = 0;
  std::int64_t highest = time;
  for (std::size_t i = index + 1; i < entries_.size(); ++i) {
    const Entry& later = entries_[i];
    if (later.packet->stream_index == entry.packet->stream_index && later.time != AV_NOPTS_VALUE) {
      const std::int64_t next = later.time + track.offset;
      const bool restarts =
          next < range.low || (is_ordered(later) && !track.latest.empty() &&
                               next <= track.latest[std::min<std::size_t>(1, track.latest.size() - 1)]);
      if (is_ahead && restarts) return Jump::lasting;
      if (is_ahead && next < time - (is_video(entry) ? 0 : usual_jitter / 2) &&
          (is_ordered(later) || ++frames_behind > (track.reorders ? most_frames_behind : 1))) {
        return Jump::outlier;
      }
      if (is_backward && next >= range.low && next - highest > -jump / 4 * 3) return Jump::outlier;
      if (rules_.is_live && is_video(entry) && (!is_ahead || next >= time)) return Jump::lasting;
      highest = std::max(highest, next);
    }
    if (is_video(later) && (horizon -= step_of(later)) < 0) return Jump::lasting;
  }
  if (has_waited) return Jump::lasting;
  if (!cannot_wait()) return Jump::unknown;

  // Nothing comes back at the very end, so there it takes other evidence to tell an outlier from a pause.
  if (!has_ended_ || track.is_sparse || track.latest.empty() || highest - time >= one_second) return Jump::lasting;
  const bool is_undeclared = rules_.declared_end && entry.time > *rules_.declared_end + one_second &&
                             jump > std::max(widest_interleaving, 4 * track.longest_gap);
  const bool is_flipped = rules_.may_restart && is_like_flipped_bit(jump, std::max(track.step, tracks_[video_].step));
  return is_undeclared || is_flipped ? Jump::outlier : Jump::lasting;
}

void Timeline::settle() {
  do {
    settle_others();
  } while (settle_video());
}

// Returns whether it got any further. It stops before and after a jump, so that the other streams keep up with its
// clock.
bool Timeline::settle_video() {
  Track& video = tracks_[video_];
  bool has_placed = false;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (!is_video(entry) && !entry.video_time && !video.latest.empty()) {
      entry.video_time = video.end;
      has_placed |= !entry.is_placed;
    }
    if (!is_video(entry) || entry.is_placed) continue;
    const bool jumps =
        entry.time != AV_NOPTS_VALUE && (video.latest.empty() || !range_for(entry).contains(entry.time + video.offset));
    if (jumps && has_placed) break;
    const std::optional<std::int64_t> offset = video_offset(i);
    if (!offset) break;
    place(entry, *offset);
    last_video_arrival_ = entry.arrival;
    if (entry.time != AV_NOPTS_VALUE)
      last_video_time_ = video.last_dts != AV_NOPTS_VALUE ? video.last_dts : entry.time + *offset;
    has_placed = true;
    if (!first_shift_ && (!video.latest.empty() || packet_time(*entry.packet) == AV_NOPTS_VALUE))
      first_shift_ = *offset;
    if (jumps) break;
  }
  return has_placed;
}

void Timeline::settle_others() {
  const bool is_video_waiting =
      std::ranges::any_of(entries_, [this](const Entry& entry) { return is_video(entry) && !entry.is_placed; });
  std::set<int> waiting_streams;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (entry.is_placed || is_video(entry) || waiting_streams.contains(entry.packet->stream_index)) continue;
    if (const std::optional<std::int64_t> offset = other_offset(i, is_video_waiting)) {
      place(entry, *offset);
    } else {
      waiting_streams.insert(entry.packet->stream_index);
    }
  }
}

// For the first packet of a stream, which has no earlier ones to go by: the stated time that it would have if it led up
// to the first of those after it that is this far out of line.
std::optional<std::int64_t> Timeline::time_before_jump(std::size_t index, std::int64_t distance) const {
  const Entry& first = entries_[index];
  std::int64_t passed = 0;
  std::optional<std::int64_t> earliest;
  std::size_t count = 0;
  for (std::size_t i = index; i < entries_.size() && count < most_frames_ahead; ++i) {
    const Entry& entry = entries_[i];
    if (entry.packet->stream_index != first.packet->stream_index || entry.time == AV_NOPTS_VALUE) continue;
    if (!earliest && std::abs(entry.time - first.time - passed) <= distance) {
      passed += step_of(entry);
    } else {
      earliest = std::min(earliest.value_or(entry.time), entry.time);
      ++count;
    }
  }
  return earliest ? std::optional(*earliest - passed) : std::nullopt;
}

// How far the first video packet's time is out. Nothing while it must wait.
std::optional<std::int64_t> Timeline::first_video_error(std::size_t index) const {
  const Entry& entry = entries_[index];
  std::vector<std::int64_t> next;
  bool has_witness = false;  // Another stream begins with it.
  for (const Entry& other : entries_) {
    if (&other == &entry || other.time == AV_NOPTS_VALUE) continue;
    if (is_video(other)) next.push_back(other.time);
    has_witness |= !is_video(other) && std::abs(other.time - entry.time) < usual_interleaving;
  }
  const std::int64_t reach = (tracks_[video_].reorders ? most_frames_behind + 4 : 1) * step_of(entry);
  if (next.empty()) return cannot_wait() ? std::optional(0) : std::nullopt;
  const bool is_ahead = entry.time > next.front() + reach;
  const bool is_behind = rules_.may_restart && entry.time < next.front() - usual_interleaving - reach;
  if (!is_ahead && !is_behind) return 0;

  const std::int64_t expected = time_before_jump(index, reach).value_or(entry.time);
  if (is_ahead) {
    // Otherwise the second is the outlier.
    if (next.size() < 2 && !cannot_wait()) return std::nullopt;
    if (next.size() < 2 || next[1] > entry.time) return 0;
    const Jump jump = classify(index, {expected - reach, expected, expected + reach});
    return jump == Jump::unknown ? std::nullopt : std::optional(jump == Jump::outlier ? entry.time - expected : 0);
  }
  // A first frame may well be shown for long. The other streams' first packets come a little after it.
  constexpr std::size_t enough_frames = 25;
  if (!is_like_flipped_bit(entry.time - expected, step_of(entry))) return 0;
  if (next.size() < enough_frames && !cannot_wait()) return std::nullopt;
  return has_witness ? 0 : entry.time - expected;
}

std::optional<std::int64_t> Timeline::first_video_offset(std::size_t index) {
  const Entry& entry = entries_[index];
  Track& video = tracks_[video_];
  const std::optional<std::int64_t> found = rules_.checks_first ? first_video_error(index) : 0;
  if (!found) return std::nullopt;
  const std::int64_t error = *found;
  if (rules_.start) {
    const bool has_dts = error == 0 && entry.packet->dts != AV_NOPTS_VALUE;
    const std::int64_t decoded = has_dts ? bounded_microseconds(entry.packet->dts, stream_of(entry)) : entry.time;
    video.offset = (last_video_time_ ? *last_video_time_ + step_of(entry) : *rules_.start) -
                   std::clamp(decoded, entry.time - usual_interleaving, entry.time) + error;
  }
  return error != 0 ? begin_outlier(entry, entry.time + video.offset - error) : video.offset;
}

std::optional<std::int64_t> Timeline::video_offset(std::size_t index) {
  Entry& entry = entries_[index];
  Track& video = tracks_[video_];
  const std::int64_t elapsed =
      std::min<std::int64_t>(std::llround((entry.arrival - last_video_arrival_) * 1e6), one_hour);
  if (rules_.is_live && packet_time(*entry.packet) == AV_NOPTS_VALUE) {
    // It says nothing of the source's clock. RTSP often gives just the first frame no time.
    last_video_time_ =
        last_video_time_ ? *last_video_time_ + std::max<std::int64_t>(1, elapsed) : rules_.start.value_or(0);
    entry.packet->pts = entry.packet->dts = from_microseconds(*last_video_time_ - video.offset, stream_of(entry));
    return video.offset;
  }
  if (entry.time == AV_NOPTS_VALUE) return video.offset;
  if (video.latest.empty()) return first_video_offset(index);

  Range range = range_for(entry);
  range.high += elapsed;
  if (range.contains(entry.time + video.offset)) return video.offset;
  if (video.outlier_offset && range.contains(entry.time + *video.outlier_offset)) return video.outlier_offset;
  // A live run cannot wait to see a long run of outliers end.
  if (rules_.is_live && former_offset_ && range.contains(entry.time + *former_offset_)) {
    return video.offset = *std::exchange(former_offset_, std::nullopt);
  }

  const Jump kind = classify(index, range);
  if (kind == Jump::unknown) return std::nullopt;
  if (kind == Jump::outlier) return begin_outlier(entry, range.expected);
  const std::int64_t jump = entry.time + video.offset - range.expected;
  if (jump > 0 &&
      jump <= (rules_.is_live ? std::min(av_sat_add64(elapsed, rules_.longest_gap), one_hour) : rules_.longest_gap)) {
    return video.offset;
  }
  former_offset_ = std::exchange(video.offset, restart_offset(index, rules_.is_live ? elapsed - video.step : 0));
  restarted_at_ = entry.time + video.offset;
  findings_.push_back({restarted_at_, jump < 0 && !rules_.may_restart,
                       "its clock jumps " + describe_jump(jump) + "; later times are moved to follow on"});
  return video.offset;
}

// The least offset with which every stream that has jumped begins after its own end.
std::int64_t Timeline::restart_offset(std::size_t index, std::int64_t pause) const {
  const Entry& first = entries_[index];
  const Track& video = tracks_[video_];
  const std::int64_t seamless = video.end - first.time;
  std::set<int> seen;
  std::size_t frames = 0;
  for (const Entry& entry : entries_) {
    const Track& track = track_of(entry);
    if (entry.is_placed || entry.time == AV_NOPTS_VALUE || track.is_sparse || track.latest.empty()) continue;
    // An open GOP's leading pictures are shown before its key frame.
    if (is_video(entry) ? ++frames > most_frames_ahead : !seen.insert(entry.packet->stream_index).second) continue;
    const std::int64_t overlap = track.end - (entry.time + seamless);
    if (overlap < (is_video(entry) ? one_second : widest_interleaving)) pause = std::max(pause, overlap);
  }
  // Whole frames, so that a constant rate stays on its beat.
  return seamless + (std::max<std::int64_t>(pause, 0) + video.step * 9 / 10) / video.step * video.step;
}

std::optional<std::int64_t> Timeline::other_offset(std::size_t index, bool is_video_waiting) {
  const Entry& entry = entries_[index];
  Track& track = track_of(entry);
  const Track& video = tracks_[video_];
  if (video.latest.empty()) {
    const bool has_no_clock = (first_shift_ && !rules_.is_live) || (cannot_wait() && !is_video_waiting);
    return has_no_clock ? std::optional(video.offset) : std::nullopt;
  }
  if (track.latest.empty()) track.offset = video.offset;
  if (entry.time == AV_NOPTS_VALUE) return track.offset;

  const Range range = range_for(entry);
  const std::int64_t time = entry.time + track.offset;
  if (!track.is_sparse && !track.latest.empty()) {
    if (range.contains(time)) return track.offset;
    if (track.outlier_offset && range.contains(entry.time + *track.outlier_offset)) return track.outlier_offset;
  }
  if (!entry.video_time) return std::nullopt;
  const std::int64_t video_time = *entry.video_time;
  const std::int64_t followed = entry.time + video.offset;
  if (std::abs(followed - video_time) < std::abs(time - video_time) && followed > range.low - one_second &&
      followed < std::max(video_time, restarted_at_) + widest_interleaving) {
    return track.offset = video.offset;
  }
  // A stream's first packet is in doubt until the next ones follow on from it.
  const bool is_first = track.latest.empty() && !track.is_sparse;
  const bool is_near = range.contains(time);
  if (is_near && !(is_first && rules_.checks_first && !track.reorders)) return track.offset;

  const Jump kind =
      classify(index, is_near ? Range{time - 2 * usual_interleaving, time - one_second, time - 1} : range);
  if (is_near && kind == Jump::lasting) return track.offset;
  if (kind == Jump::outlier) {
    const std::optional<std::int64_t> before = is_first ? time_before_jump(index, usual_jitter) : std::nullopt;
    const std::int64_t target = before ? *before + track.offset : range.expected;
    // Of two that disagree, the outlier is the one that is further from the video.
    const bool is_nearer = is_near && std::abs(time - video_start_) <= std::abs(target - video_start_);
    return is_nearer ? track.offset : begin_outlier(entry, target);
  }
  if (kind == Jump::unknown || is_video_waiting) return std::nullopt;

  // It has jumped, and the video has not.
  const std::int64_t jump = time - range.expected;
  const bool goes_back = !track.latest.empty() && jump < -one_second / 2;
  // A container may hold many seconds of video before their sound.
  const std::int64_t distance = std::max(time - video_time, (is_first ? video_start_ : video_time) - time);
  const bool is_astray = rules_.may_restart && distance > (rules_.is_live ? widest_interleaving : one_hour);
  if (track.is_sparse || !(goes_back || is_astray)) return track.offset;
  const std::int64_t target = range.expected > video_time - usual_interleaving ? range.expected : video_time;
  findings_.push_back(
      {target, !rules_.may_restart,
       fmt::format("the clock of its {} runs {:.2f} s {} the video's; the two are joined as they arrive",
                   stream_noun(stream_of(entry)), std::abs(jump) * 1e-6, jump < 0 ? "behind" : "ahead of")});
  return track.offset = target - entry.time;
}

std::int64_t Timeline::begin_outlier(const Entry& entry, std::int64_t target) {
  Track& track = track_of(entry);
  findings_.push_back({target, true,
                       fmt::format("a timestamp of its {} jumps {}", stream_noun(stream_of(entry)),
                                   describe_jump(entry.time + track.offset - target))});
  return track.outlier_offset.emplace(target - entry.time);
}

void Timeline::place(Entry& entry, std::int64_t offset) {
  Track& track = track_of(entry);
  entry.is_placed = true;
  shift_packet(*entry.packet, from_microseconds(offset, stream_of(entry)));
  if (entry.time == AV_NOPTS_VALUE) {
    // A program stream may state the time of only one frame in many.
    if ((entry.packet->flags & AV_PKT_FLAG_DISCARD) == 0) track.end += step_of(entry);
    return;
  }

  const bool follows_outlier = track.outlier_offset.has_value();
  if (offset == track.offset) track.outlier_offset.reset();
  track.step = step_of(entry);
  track.has_delta_frames |= (entry.packet->flags & AV_PKT_FLAG_KEY) == 0;
  const std::int64_t time = entry.time + offset;
  if (is_video(entry) && track.latest.empty()) video_start_ = time;
  if (track.latest.empty() || time > track.latest.front()) {
    if (!track.latest.empty()) track.longest_gap = std::max(track.longest_gap, time - track.end);
    track.end = time + track.step;
  }
  track.latest.insert(std::ranges::lower_bound(track.latest, time, std::greater()), time);
  if (track.latest.size() > most_frames_ahead + 1) track.latest.pop_back();
  mend_decoding_time(entry, follows_outlier || time == restarted_at_);
}

// A transport stream stores it apart from the presentation time, so either may be wrong alone. Elsewhere it is often
// FFmpeg's own guess, and no sign of damage.
void Timeline::mend_decoding_time(const Entry& entry, bool is_known_damage) {
  constexpr std::int64_t tolerance = one_second / 2;
  Track& track = track_of(entry);
  AVPacket& packet = *entry.packet;
  if (rules_.derives_decoding_times && track.reorders) {
    // A frame is decoded when the one that has just left the decoder's queue is shown.
    const std::int64_t delay = stream_of(entry).codecpar->video_delay;
    const std::int64_t rank = std::min(delay, std::ssize(track.latest) - 1);
    packet.dts = from_microseconds(track.latest[rank] - (delay - rank) * track.step, stream_of(entry));
  }
  if (packet.dts == AV_NOPTS_VALUE) return;
  const std::int64_t shown = bounded_microseconds(packet_time(packet), stream_of(entry));
  std::int64_t decoded = bounded_microseconds(packet.dts, stream_of(entry));
  const bool has_last = track.last_dts != AV_NOPTS_VALUE;
  if (decoded > shown + tolerance || (has_last && decoded < std::min(track.last_dts, shown) - tolerance)) {
    const std::int64_t mended = has_last ? std::min(track.last_dts + track.step, shown) : shown;
    if (rules_.may_restart && !rules_.is_live && !is_known_damage) {
      findings_.push_back({shown, true, "a decoding timestamp jumps " + describe_jump(decoded - mended)});
    }
    packet.dts = from_microseconds(decoded = mended, stream_of(entry));
  }
  track.last_dts = decoded;
}

}  // namespace undistort
