#pragma once

#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/live/connection.h"
#include "pipeline/live/output/live_writer.h"

namespace undistort {

// A pipe or a URL. Each connection gets a stream of its own, from a header and a key frame.
class StreamSink : public LiveSink {
 public:
  explicit StreamSink(const OutputSetup& setup);
  ~StreamSink() override { disconnect(); }

  Traits traits() const override;
  void prepare(const Shot& first) override;
  void open(const Shot& next) override;
  void write(const Shot& /*shot*/, Picture picture) override { send(std::move(picture)); }
  void write_sound(Picture sound) override { send(std::move(sound)); }
  void finish() override;
  void abandon() noexcept override { disconnect(); }

 private:
  void connect(const Shot& first);
  void send(Picture picture);
  void disconnect() noexcept;
  template <class Work>
  void within_timeout(Work work);

  const OutputSetup setup_;
  const AVOutputFormat& container_;
  std::optional<Connection> connection_;
  std::optional<ByteStream> pipe_;
  std::optional<LiveWriter> writer_;
  bool is_open_ = false;
};

}  // namespace undistort
