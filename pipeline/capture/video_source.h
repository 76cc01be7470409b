#pragma once

#include <deque>

#include "pipeline/capture/decoder.h"
#include "pipeline/capture/demuxer.h"
#include "pipeline/capture/source.h"

namespace undistort {

// The chosen frames of a video file or pipe, with the packets of its other streams.
class VideoSource : public Source {
 public:
  VideoSource(const std::filesystem::path& path, const Selection& selection, const FrameRing& ring,
              const std::stop_token& stop);

  std::optional<Picture> read() override;
  std::int64_t lost_frames() const override;

 private:
  void choose_window(const Selection& selection);
  void advance();
  void queue_video(PacketPtr packet);
  void pass_on(PacketPtr packet);
  void give_time(AVFrame& frame);
  bool is_chosen(const AVFrame& frame);
  void describe(AVFrame& frame);
  void note_damage(const std::string& complaint);

  Demuxer demuxer_;
  AVStream& video_;
  Decoder decoder_;
  const unsigned known_streams_;
  const AVRational input_rate_;
  std::int64_t begin_ = 0;  // The window, in the video's ticks.
  std::int64_t end_ = 0;

  std::deque<PacketPtr> video_packets_;  // Before the window: those since the last key frame.
  std::vector<PacketPtr> other_packets_;
  bool reached_window_ = false;
  bool passed_window_ = false;
  bool input_ended_ = false;
  bool draining_ = false;
  bool joined_midway_ = false;  // Decoding began where earlier frames are missing, which is no damage.
  bool reported_late_stream_ = false;

  std::int64_t last_time_ = AV_NOPTS_VALUE;
  std::int64_t next_time_ = 0;
  std::int64_t read_time_ = 0;  // Of the last video packet read.
  std::int64_t damage_time_ = AV_NOPTS_VALUE;
  std::int64_t packets_sent_ = 0;
  std::int64_t packets_in_window_ = 0;
  std::int64_t frames_in_window_ = 0;
  std::int64_t frames_taken_ = 0;
};

}  // namespace undistort
