#pragma once

#include <deque>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

// Puts an input's packets on one rising clock, for files and live runs alike. All times here are in microseconds;
// packets stay in their streams' time bases.
//
// Note: jumps in timestamps
// A packet whose time follows on from its stream's last passes at once. One that jumps waits while later packets show
// which of three things has happened:
// - An outlier: the stream's times come back, as after a flipped bit in a PES header or a Matroska cluster's. The
//   packets in between are moved to where the stream had got to, and no other packet moves.
// - A gap: the times go on from further ahead, as with a variable frame rate. It is kept.
// - A new clock: they go on from further back, as in joined files, or from too far ahead. The video sets an offset
//   that makes them rise again, and the other streams take the same one when they jump too, which keeps them in step.
// B-frames make presentation times go back and forth, by any span if the rate varies. So order is judged by counting
// packets, and an outlier of only a few frames is left to FrameTimes, after the decoder.
class Timeline {
 public:
  struct Rules {
    // The video waits for as few packets as it can, and a packet of it that has no time gets that of its arrival.
    bool is_live = false;
    // The format allows a new clock, as MPEG-TS does. In others it is damage.
    bool may_restart = false;
    // The format stores none, as Matroska. FFmpeg's guess leaves out the first frames, and goes astray after a jump.
    bool derives_decoding_times = false;
    // Whether the first video packet may wait for later ones, in case it is the outlier.
    bool checks_first = false;
    // A longer step forward is a new clock. If the input is live, the time that has passed comes on top.
    std::int64_t longest_gap = std::numeric_limits<std::int64_t>::max();
    std::optional<std::int64_t> declared_end;  // By the container's header.
    std::optional<std::int64_t> start;         // Where the first video packet goes, if not at its own time.
  };

  struct Finding {
    std::int64_t time;
    bool is_damage;
    std::string text;
  };

  // The container must outlive this. `video` is the index of the stream that leads.
  Timeline(const AVFormatContext& container, int video, const Rules& rules);

  // `arrival` is in seconds. A step forward needs no further proof if the video took as long to arrive.
  void push(PacketPtr packet, double arrival = 0);
  // No more will come.
  void finish();
  // Null if more must be pushed first. Each stream keeps its order, and unless the input is live so do they all.
  PacketPtr pop();

  // What has been mended since the last call.
  std::vector<Finding> take_findings() { return std::exchange(findings_, {}); }
  // How far the first video packet was moved, once that is settled.
  std::optional<std::int64_t> first_shift() const { return first_shift_; }

 private:
  struct Entry {
    PacketPtr packet;
    std::int64_t time;  // As stated, or AV_NOPTS_VALUE.
    double arrival;
    std::optional<std::int64_t> video_time;  // Where the video had got to when it came.
    bool is_placed = false;
  };
  struct Track {
    bool is_sparse = false;  // Subtitles and data, which may pause for any time.
    bool reorders = false;
    bool has_delta_frames = false;
    std::int64_t step = 0;  // The last packet's duration.
    std::int64_t offset = 0;
    std::optional<std::int64_t> outlier_offset;
    std::vector<std::int64_t> latest;  // The greatest times so far, the very greatest first.
    std::int64_t end = 0;
    std::int64_t longest_gap = 0;
    std::int64_t last_dts = AV_NOPTS_VALUE;
  };
  // The times that a stream's next packet may have without jumping.
  struct Range {
    std::int64_t low;
    std::int64_t expected;
    std::int64_t high;
    bool contains(std::int64_t time) const { return time >= low && time <= high; }
  };
  enum class Jump : std::uint8_t { unknown, outlier, lasting };

  const AVStream& stream_of(const Entry& entry) const { return *container_.streams[entry.packet->stream_index]; }
  Track& track_of(const Entry& entry) { return tracks_[entry.packet->stream_index]; }
  const Track& track_of(const Entry& entry) const { return tracks_[entry.packet->stream_index]; }
  bool is_video(const Entry& entry) const { return entry.packet->stream_index == video_; }
  bool is_ordered(const Entry& entry) const;
  std::int64_t step_of(const Entry& entry) const;
  bool cannot_wait() const;
  Range range_for(const Entry& entry) const;
  Jump classify(std::size_t index, const Range& range) const;
  std::optional<std::int64_t> time_before_jump(std::size_t index, std::int64_t distance) const;
  std::optional<std::int64_t> first_video_error(std::size_t index) const;

  void add_tracks();
  void settle();
  bool settle_video();
  void settle_others();
  // These give nothing while the packet must wait.
  std::optional<std::int64_t> first_video_offset(std::size_t index);
  std::optional<std::int64_t> video_offset(std::size_t index);
  std::optional<std::int64_t> other_offset(std::size_t index, bool is_video_waiting);
  std::int64_t begin_outlier(const Entry& entry, std::int64_t target);
  std::int64_t restart_offset(std::size_t index, std::int64_t pause) const;
  void place(Entry& entry, std::int64_t offset);
  void mend_decoding_time(const Entry& entry, bool is_known_damage);

  const AVFormatContext& container_;
  const int video_;
  const Rules rules_;
  std::vector<Track> tracks_;
  std::deque<Entry> entries_;
  std::size_t waiting_bytes_ = 0;
  bool has_ended_ = false;
  double last_video_arrival_ = 0;
  std::optional<std::int64_t> last_video_time_;  // When the packet that arrived then is decoded.
  std::optional<std::int64_t> first_shift_;
  std::int64_t video_start_ = 0;
  std::optional<std::int64_t> former_offset_;  // The video's, before its latest new clock.
  std::int64_t restarted_at_ = std::numeric_limits<std::int64_t>::min();
  std::vector<Finding> findings_;
};

// The rules that follow from a container's format and header.
Timeline::Rules timeline_rules(const AVFormatContext& container);

}  // namespace undistort
