#include "pipeline/encode/video_sink.h"

namespace undistort {

VideoSink::VideoSink(const SinkSetup& setup) : writer_(setup, {setup.path, !is_file_output(setup.path), setup.source}) {
  if (!is_standard_stream(setup.path)) file_.emplace(setup.path, setup.rules);
  bytes_.emplace(file_ ? file_->working_path() : setup.path, setup.name(), ByteStream::Direction::write, setup.stop);
  // At nvJPEG's rate, copying each packet into a buffer would be the limit.
  const bool is_mjpeg = writer_.encoder().context().codec_id == AV_CODEC_ID_MJPEG;
  if (is_mjpeg && !is_named(writer_.muxer().oformat->name, "mpegts")) bytes_->bypass_buffer();
  writer_.start(bytes_->context());
}

void VideoSink::finish() {
  writer_.finish();
  bytes_->finish_writing();
}

void VideoSink::commit() {
  if (file_) file_->commit();
}

std::filesystem::path VideoSink::keep_partial() { return file_ ? file_->keep_partial() : std::filesystem::path(); }

}  // namespace undistort
