#include "pipeline/encode/video_sink.h"

extern "C" {
#include <libavutil/opt.h>
}

namespace undistort {

VideoSink::VideoSink(const SinkSetup& setup)
    : stop_(setup.stop), writer_(setup, {setup.path, !is_file_output(setup.path), setup.source}) {
  if (!is_standard_stream(setup.path)) file_.emplace(setup.path, setup.rules);
  bytes_.emplace(file_ ? file_->working_path() : setup.path, setup.name(), ByteStream::Direction::write, setup.stop);
  // At nvJPEG's rate, copying each packet into a buffer would be the limit.
  const bool is_mjpeg = writer_.encoder().context().codec_id == AV_CODEC_ID_MJPEG;
  if (is_mjpeg && !is_named(writer_.muxer().oformat->name, "mpegts")) bytes_->bypass_buffer();
  if (file_ && !file_->is_stream() && writer_.container().is_mp4_family() && !writer_.container().is("ismv"))
    put_index_first();
  writer_.start(bytes_->context());
}

// So that the file plays while it downloads. The muxer moves all samples back at the end, to make room.
void VideoSink::put_index_first() {
  written_bytes_.emplace(file_->working_path(), file_->path(), ByteStream::Direction::read, stop_);
  AVFormatContext& muxer = writer_.muxer();
  muxer.opaque = written_bytes_->context();
  muxer.io_open = [](AVFormatContext* asking, AVIOContext** bytes, const char*, int, AVDictionary**) {
    *bytes = static_cast<AVIOContext*>(asking->opaque);
    return 0;
  };
  muxer.io_close2 = [](AVFormatContext*, AVIOContext*) { return 0; };
  Dictionary& options = writer_.muxer_options();
  options.set("movflags", std::string(options.value("movflags")) + "+faststart");
}

void VideoSink::finish() {
  // After an interruption that would take too long, and a second signal meanwhile would ruin the file.
  if (written_bytes_ && stop_.stop_requested()) av_opt_set(writer_.muxer().priv_data, "movflags", "-faststart", 0);
  writer_.finish();
  if (written_bytes_) check(written_bytes_->context()->error, file_->path(), "write");
  bytes_->finish_writing();
}

void VideoSink::commit() {
  if (file_) file_->commit();
}

std::filesystem::path VideoSink::keep_partial() { return file_ ? file_->keep_partial() : std::filesystem::path(); }

}  // namespace undistort
