#pragma once

#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/live/connection.h"
#include "pipeline/live/output/live_writer.h"
#include "pipeline/live/output/reader_backlog.h"

namespace undistort {

// A pipe or a URL. Each connection gets a stream of its own, from a header and a key frame.
class StreamSink : public LiveSink {
 public:
  explicit StreamSink(const OutputSetup& setup);
  ~StreamSink() override { disconnect(); }

  Traits traits() const override;
  void prepare(const Shot& first) override;
  void open(const Shot& next) override;
  void write(const Shot& shot, Picture picture) override;
  void write_sound(Picture sound) override { send(std::move(sound)); }
  void finish() override;
  void abandon() noexcept override { disconnect(); }

 private:
  bool uses_tcp() const;
  void connect(const Shot& first);
  void wait_for_tcp_reader();
  void send(Picture picture);
  void disconnect() noexcept;
  template <class Work>
  void within_timeout(Work work);

  const OutputSetup setup_;
  const AVOutputFormat& container_;
  std::optional<Connection> connection_;
  std::optional<ByteStream> pipe_;
  std::optional<LiveWriter> writer_;
  std::optional<TcpProbe> probe_;
  ReaderBacklog backlog_;
  bool is_open_ = false;
};

}  // namespace undistort
