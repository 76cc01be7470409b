#include "pipeline/capture/decoder.h"

#include <spdlog/fmt/fmt.h>

#include <array>
#include <utility>

#include "pipeline/ffmpeg/compat.h"
#include "warp/error.h"

namespace undistort {
namespace {

// FFmpeg does not tell lossless H.264 or HEVC from lossy, but x264 and x265 leave their settings in the stream.
bool has_lossless_settings(const AVFrame& frame) {
  for (int i = 0; i < frame.nb_side_data; ++i) {
    if (frame.side_data[i]->type != AV_FRAME_DATA_SEI_UNREGISTERED) continue;
    const std::string_view text = bytes_of(frame.side_data[i]->data, frame.side_data[i]->size);
    if (text.find(" rc=cqp mbtree=0 qp=0") != text.npos || text.find(" lossless ") != text.npos) return true;
  }
  return false;
}

}  // namespace

void check_frame_size(Size size, const std::filesystem::path& file) {
  if (size.width <= max_frame_side && size.height <= max_frame_side) return;
  throw Error(fmt::format("{}: frames of {} are over the limit of {} pixels a side", file.string(), to_string(size),
                          max_frame_side));
}

Decoder::Decoder(const AVCodec* codec, const AVCodecParameters& parameters, AVRational time_base, int threads,
                 const FrameRing& ring, std::filesystem::path file)
    : ring_(ring), file_(std::move(file)), context_(new_codec(codec)) {
  if (codec == nullptr) {
    throw Error(file_.string() + ": this FFmpeg has no decoder for its video (" +
                avcodec_get_name(parameters.codec_id) + ")");
  }
  check(avcodec_parameters_to_context(context_.get(), &parameters), file_, "set up the decoder");
  context_->pkt_timebase = time_base;
  context_->thread_count = threads;
  context_->flags |= AV_CODEC_FLAG_UNALIGNED;  // Crops the left edge exactly.
  context_->err_recognition = AV_EF_CRCCHECK;
  context_->opaque = this;
  context_->get_buffer2 = get_buffer;
  allow_threaded_callbacks(*context_);
  check(avcodec_open2(context_.get(), codec, nullptr), file_, "start the decoder");
}

int Decoder::get_buffer(AVCodecContext* context, AVFrame* frame, int flags) {
  Decoder& self = *static_cast<Decoder*>(context->opaque);
  try {
    check_frame_size({context->width, context->height}, self.file_);
    if ((context->codec->capabilities & AV_CODEC_CAP_DR1) == 0) {
      return avcodec_default_get_buffer2(context, frame, flags);
    }
    Size padded = size_of(*frame);
    std::array<int, AV_NUM_DATA_POINTERS> pitch_alignments{};
    avcodec_align_dimensions2(context, &padded.width, &padded.height, pitch_alignments.data());
    self.ring_.fill(*frame, padded);
    return 0;
  } catch (...) {
    const std::lock_guard lock(self.failure_mutex_);
    self.failure_ = std::current_exception();
    return AVERROR(ENOMEM);
  }
}

void Decoder::note_result(int result) {
  if (const std::lock_guard lock(failure_mutex_); failure_) std::rethrow_exception(failure_);
  if (result == AVERROR(ENOMEM)) check(result, file_, "decode");
  const bool failed = result < 0 && result != AVERROR(EAGAIN) && result != AVERROR_EOF;
  if (failed && complaint_.empty()) complaint_ = failure_reason(result);
  take_logged_error();
}

void Decoder::send(const AVPacket* packet) {
  // To FFmpeg an empty packet would be the end.
  if (packet == nullptr || packet->size > 0) note_result(avcodec_send_packet(context_.get(), packet));
}

FramePtr Decoder::receive() {
  FramePtr frame = new_frame();
  // Good frames may wait behind a bad one on each thread.
  for (int failures = 0; failures <= 2 * context_->thread_count; ++failures) {
    const int result = avcodec_receive_frame(context_.get(), frame.get());
    note_result(result);
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) break;
    if (result < 0) continue;
    check_frame_size(size_of(*frame), file_);
    const bool flawed = frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0;
    if (flawed && complaint_.empty()) complaint_ = "a frame was decoded with errors";
    return frame;
  }
  return nullptr;
}

std::string Decoder::take_complaint() {
  std::string logged = watch_.take_complaint();
  std::string returned = std::exchange(complaint_, {});
  return logged.empty() ? returned : logged;
}

bool Decoder::is_lossless(const AVFrame& frame) const {
  return is_always_lossless(context_->codec_id) || is_marked_lossless(*context_, frame) || has_lossless_settings(frame);
}

}  // namespace undistort
