#include "pipeline/live/output/stream_sink.h"

#include <unistd.h>

#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/live/waiting.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

const AVOutputFormat& stream_container(const Address& address, const std::string& requested) {
  const auto named = [](const char* name) { return av_guess_format(name, nullptr, nullptr); };
  if (address.is("rtsp,rtsps")) return *named("rtsp");
  if (!requested.empty()) {
    const AVOutputFormat* format = named(requested == "y4m" ? "yuv4mpegpipe" : requested.c_str());
    if (format == nullptr) throw UsageError("--output-format: this FFmpeg cannot write '" + requested + "'");
    return *format;
  }
  if (address.kind() == Address::Kind::network) return *named("mpegts");
  const AVOutputFormat* by_extension = av_guess_format(nullptr, stand_in_name(address.path()).c_str(), nullptr);
  return by_extension != nullptr ? *by_extension : *named("yuv4mpegpipe");
}

}  // namespace

StreamSink::StreamSink(const OutputSetup& setup)
    : setup_(setup), container_(stream_container(setup.address, setup.settings.output_format)) {
  const Address& address = setup.address;
  if (!address.is("rtsp,rtsps")) check_live_container(container_, address.name());
  if (address.kind() == Address::Kind::network) check_url(address, setup.settings.network, true);
  if (address.kind() == Address::Kind::pipe && !is_standard_stream(address.path())) setup.rules.check(address.path());
  if (is_standard_stream(address.path()) && isatty(STDOUT_FILENO) != 0) {
    throw UsageError("standard output: is a terminal; join it to a pipe or a file");
  }
}

bool StreamSink::uses_tcp() const {
  const Address& address = setup_.address;
  return address.is("tcp,rtsps") ||
         (address.is("rtsp") && setup_.settings.network.rtsp_transport == RtspTransport::tcp);
}

LiveSink::Traits StreamSink::traits() const {
  const Address& address = setup_.address;
  const bool is_pipe = address.kind() == Address::Kind::pipe;
  // Standard output and its like have one reader for good.
  const bool is_named_pipe = is_pipe && !is_standard_stream(address.path()) &&
                             !address.path().string().starts_with("/dev/fd/") && address.path() != "/dev/stdout";
  return {.can_reopen = !is_pipe || is_named_pipe,
          .takes_sound = container_.audio_codec != AV_CODEC_ID_NONE,
          .awaits_readers = is_named_pipe || address.listens(true),
          .hides_backlog = is_pipe,
          .shows_at_once = address.is("rtsp,rtsps,srt,udp"),
          // The kernel holds little for a TCP reader, so frames wait here while it pauses.
          .patience = uses_tcp() ? 0.5 : 0};
}

void StreamSink::prepare(const Shot& first) {
  format_ = LiveWriter::rehearse(setup_, setup_.address.name(), container_, Delivery::stream, first);
}

template <class Work>
void StreamSink::within_timeout(Work work) {
  if (connection_) connection_->expect_answer();
  try {
    work();
  } catch (const Error&) {
    if (connection_) connection_->check_silence();
    throw;
  }
}

void StreamSink::connect(const Shot& first) {
  const Address& address = setup_.address;
  take_logged_error();
  AVIOContext* bytes = nullptr;
  if (address.kind() == Address::Kind::network) {
    if (uses_tcp()) probe_.emplace();
    connection_.emplace(address, setup_.settings.network, true, setup_.unblock);
    if (!address.is("rtsp,rtsps")) bytes = &connection_->open();
  } else {
    const std::filesystem::path name = is_standard_stream(address.path()) ? "standard output" : address.path();
    bytes = pipe_.emplace(address.path(), name, ByteStream::Direction::write, setup_.unblock).context();
  }
  VideoWriter& video = writer_.emplace(setup_, address.name(), container_, Delivery::stream, first).video();
  format_ = writer_->format();
  if (bytes == nullptr) {
    av_free(std::exchange(video.muxer().url, allocated(av_strdup(address.url().c_str()))));
    video.muxer().interrupt_callback = connection_->interrupter();
    connection_->add_options(video.muxer_options());
  }
  within_timeout([&] { video.start(bytes); });
  is_open_ = true;
}

void StreamSink::open(const Shot& next) {
  if (!is_open_) return connect(next);
  // A pipe holds many small frames, which could then no longer be dropped.
  if (pipe_) pipe_->wait_until_drained();
  if (probe_) wait_for_tcp_reader();
}

// No call waits for that, so this looks, ever less often.
void StreamSink::wait_for_tcp_reader() {
  connection_->expect_answer();
  for (double pause = 0.0002;; pause = std::min(1.25 * pause, 0.01)) {
    const std::int64_t taken = backlog_.taken();
    const std::optional<TcpProgress> progress = probe_->look();
    if (!progress || backlog_.has_room(*progress, steady_seconds())) return;
    if (backlog_.taken() > taken) connection_->expect_answer();
    connection_->check_silence();
    if (!sleep_unless_stopped(pause, setup_.unblock)) check(AVERROR_EXIT, setup_.address.name(), "write");
  }
}

void StreamSink::write(const Shot& /*shot*/, Picture picture) {
  if (!probe_) return send(std::move(picture));
  probe_->begin_write();
  send(std::move(picture));
  probe_->end_write();
  if (const std::optional<TcpProgress> progress = probe_->look()) backlog_.note_frame(*progress, steady_seconds());
}

void StreamSink::send(Picture picture) {
  within_timeout([&] { writer_->write(std::move(picture)); });
}

void StreamSink::finish() {
  within_timeout([&] { writer_->video().finish(); });
}

void StreamSink::disconnect() noexcept {
  if (connection_ && is_open_) {
    connection_->hang_up();
    writer_->video().close_connection();
  }
  is_open_ = false;
  probe_.reset();
  backlog_ = {};
  writer_.reset();
  pipe_.reset();
  connection_.reset();
}

}  // namespace undistort
