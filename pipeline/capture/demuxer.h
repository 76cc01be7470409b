#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "pipeline/capture/probe.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/log_watch.h"

namespace undistort {

// Reads the packets of one file or pipe, and never opens another.
class Demuxer {
 public:
  // Throws Error unless the input is media with a video stream. `on_header` sees what is known before probing.
  // `rate` is for a format that has no times.
  Demuxer(const std::filesystem::path& path, std::optional<AVRational> rate, const std::stop_token& stop,
          const std::function<void(const AVFormatContext&)>& on_header);

  AVFormatContext& container() const { return *container_; }
  AVStream& video() const { return *video_; }
  const std::filesystem::path& name() const { return name_; }
  bool is_seekable() const { return bytes_.context()->seekable != 0; }
  // When the video begins, in microseconds.
  std::int64_t origin() const { return origin_; }
  // How long before zero the content begins, in microseconds. FFmpeg counts a clock that is about to wrap that way.
  std::int64_t time_below_zero() const;

  // Moves to a whole key frame before this time, in microseconds, if the container has an index.
  void skip_towards(std::int64_t time);
  // Null at the end. Where the input's clock jumps back, as in joined recordings, the times go on rising.
  PacketPtr read();
  // The first sign of damage since the last call, or "".
  std::string take_complaint();
  // Why the system failed to give some of the bytes, or "". The input itself may be whole.
  std::string read_failure() const;
  // After the end: how what was read falls short of what the container declares, or "".
  std::string shortfall() const;

 private:
  struct StreamClock {
    std::int64_t offset = 0;  // Microseconds, as is `next`.
    std::int64_t next = AV_NOPTS_VALUE;
  };

  void open_container(const std::filesystem::path& path, std::optional<AVRational> rate);
  bool seek(std::int64_t ticks);
  bool reads_whole_key_frame();
  void keep_rising(AVPacket& packet);
  bool ends_within_a_unit() const;

  const std::filesystem::path name_;
  ByteStream bytes_;
  const LogWatch watch_{this};
  ContainerPtr container_;
  AVStream* video_ = nullptr;
  std::int64_t origin_ = 0;
  std::vector<StreamClock> clocks_;
  std::int64_t latest_offset_ = 0;
  std::int64_t reached_ = AV_NOPTS_VALUE;  // The latest end of any packet, in microseconds.
  std::int64_t last_position_ = 0;         // Of the last packet, in bytes.
  std::int64_t last_size_ = 0;
  std::string probe_complaint_;  // About packets that were read ahead, at no known place.
  std::string complaint_;
};

}  // namespace undistort
