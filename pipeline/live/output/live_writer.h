#pragma once

#include "pipeline/encode/video_writer.h"
#include "pipeline/live/output/live_sink.h"

namespace undistort {

// Throws UsageError unless what is written in this format can be read before it is complete, with uneven frame times.
void check_live_container(const AVOutputFormat& format, const std::filesystem::path& name);

// A VideoWriter with a live output's defaults, whose times count from its first frame.
class LiveWriter {
 public:
  // Messages speak of `name`. Throws UsageError if the format could not hold the source.
  LiveWriter(const OutputSetup& setup, const std::filesystem::path& name, const AVOutputFormat& format,
             Delivery delivery, const Shot& first);

  // The format that one would take, from a trial that writes nothing and starts what is slow to start.
  static PictureFormat rehearse(const OutputSetup& setup, const std::filesystem::path& name,
                                const AVOutputFormat& format, Delivery delivery, const Shot& first);

  VideoWriter& video() { return writer_; }
  const PictureFormat& format() const { return format_; }
  // The run's time of its first frame, once it has had one.
  std::optional<std::int64_t> origin() const { return origin_; }

  void write(Picture picture);

 private:
  const RunSettings settings_;
  VideoWriter writer_;
  const PictureFormat format_;
  std::optional<std::int64_t> origin_;
  std::int64_t next_key_frame_ = 0;
};

}  // namespace undistort
