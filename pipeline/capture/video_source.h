#pragma once

#include <deque>
#include <set>

#include "pipeline/capture/demuxer.h"
#include "pipeline/capture/frame_slots.h"
#include "pipeline/capture/frame_times.h"
#include "pipeline/capture/input_decoders.h"
#include "pipeline/capture/source.h"

namespace undistort {

// The chosen frames of a video file or pipe, with the packets of its other streams.
class VideoSource : public Source {
 public:
  // With the index of another video stream, it gives only that one's frames, on the same clock.
  explicit VideoSource(const SourceSetup& setup, std::optional<int> other_track = {});

  std::optional<Picture> read() override;
  std::int64_t lost_frames() const override;

 private:
  struct OtherPacket {
    PacketPtr packet;
    std::int64_t read_time;  // Of the video packet before it.
  };

  void choose_window(const Selection& selection);
  void advance();
  void note_reading(bool has_ended);
  void queue_video(PacketPtr packet);
  void pass_on(PacketPtr packet);
  std::vector<PacketPtr> take_due_packets();
  std::size_t due_packet_count() const;
  FramePtr next_frame();
  void give_time(AVFrame& frame);
  bool is_chosen(const AVFrame& frame);
  void describe(AVFrame& frame);
  void note_damage(const std::string& complaint, std::int64_t since, std::int64_t until);

  Demuxer demuxer_;
  AVStream& video_;
  const bool is_other_track_;
  const ParametersPtr parameters_ = new_parameters();  // Reading may change the stream's own.
  InputDecoders decoders_;
  std::unique_ptr<Decoder> decoder_;
  const unsigned known_streams_;
  const AVRational input_rate_;
  const bool counts_frames_;  // Times follow from that rate alone.
  std::int64_t begin_ = 0;    // The window, in the video's ticks.
  std::int64_t end_ = 0;

  std::deque<PacketPtr> video_packets_;  // Before the window: those since the last key frame.
  std::deque<OtherPacket> other_packets_;
  PacketPtr first_key_frame_;
  bool reached_window_ = false;
  bool passed_window_ = false;
  bool input_ended_ = false;
  bool draining_ = false;
  bool has_drained_ = false;
  bool joined_midway_ = false;  // Decoding began where earlier frames are missing, which is no damage.
  bool reported_late_stream_ = false;
  bool reported_new_clock_ = false;
  bool has_display_times_ = false;  // Its packets' times have been seen to go back and forth with B-frames.
  bool has_guessed_times_ = false;  // Some frames have had none, or FFmpeg has preferred decoding times.

  std::optional<FrameSlots> slots_;  // For reordered video in AVI.
  FrameTimes times_;
  std::int64_t read_time_ = 0;  // Of the last video packet read.
  std::set<std::int64_t> damage_times_;
  std::int64_t packets_sent_ = 0;
  std::int64_t packets_in_window_ = 0;
  std::int64_t frames_in_window_ = 0;
  std::int64_t frames_taken_ = 0;
};

}  // namespace undistort
