#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "pipeline/capture/input_ending.h"
#include "pipeline/capture/probe.h"
#include "pipeline/capture/timeline.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/log_watch.h"

namespace undistort {

// Reads the packets of one file or pipe, and never opens another.
class Demuxer {
 public:
  // Throws Error unless the input is media with a video stream. `on_header` sees what is known before probing.
  Demuxer(const std::filesystem::path& path, const RunSettings& settings, const std::stop_token& stop,
          const std::function<void(const AVFormatContext&)>& on_header);

  AVFormatContext& container() const { return *container_; }
  // The main video track, or the one that the settings choose.
  AVStream& video() const { return *video_; }
  const std::filesystem::path& name() const { return name_; }
  bool is_seekable() const { return bytes_.context()->seekable != 0; }
  // When the video begins, in microseconds.
  std::int64_t origin() const { return origin_; }
  // How long before zero the content begins, in microseconds. FFmpeg counts a clock that is about to wrap that way.
  std::int64_t time_below_zero() const;

  // Moves to a whole key frame of a video track before this time, in microseconds, if the container has an index.
  void skip_towards(std::int64_t time, AVStream& track);
  // Null at the end. The times have been through a Timeline.
  PacketPtr read();
  std::vector<Timeline::Finding> take_time_findings() { return timeline_->take_findings(); }
  // The first sign of damage since the last call, or "".
  std::string take_complaint();
  // Why the system failed to give some of the bytes, or "". The input itself may be whole.
  std::string read_failure() const;
  // After the end: how what was read falls short of what the format demands, or "".
  std::string shortfall() const;

 private:
  void open_container(const std::filesystem::path& path, std::optional<AVRational> rate);
  void find_origin();
  bool seek(std::int64_t ticks, const AVStream& track);
  bool reads_whole_key_frame(const AVStream& track);
  void feed_timeline();
  void keep_complaint(const std::string& seen);

  const std::filesystem::path name_;
  ByteStream bytes_;
  const LogWatch watch_{this};
  ContainerPtr container_;
  AVStream* video_ = nullptr;
  std::int64_t origin_ = 0;
  std::optional<Timeline> timeline_;
  std::optional<InputEnding> ending_;
  bool has_ended_ = false;
  double waited_seconds_ = 0;    // For a pipe's writer.
  std::string probe_complaint_;  // About packets that were read ahead, at no known place.
  // The timeline reads ahead, so each complaint waits until the packets before it have been taken.
  std::deque<std::pair<std::int64_t, std::string>> complaints_;
  std::int64_t packets_read_ = 0;
  std::int64_t packets_taken_ = 0;
};

}  // namespace undistort
