#include "pipeline/capture/ffmpeg_decoder.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include <algorithm>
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

// FFmpeg's HEVC decoder is silent when damage ends a picture early. This mark then stays in the picture's last bytes.
constexpr std::array<std::uint8_t, 16> undecoded_mark = {201, 1, 17, 3, 150, 0, 99, 2, 244, 3, 38, 1, 181, 2, 73, 0};

// Where the mark goes, or null.
std::uint8_t* picture_end(const AVCodecContext& decoder, const AVFrame& frame, Size size) {
  if (decoder.codec_id != AV_CODEC_ID_HEVC || frame.format == AV_PIX_FMT_CUDA) return nullptr;
  const int start = av_image_get_linesize(pixel_format_of(frame), size.width, 0) - std::ssize(undecoded_mark);
  return start >= 0 ? frame.data[0] + std::ptrdiff_t{size.height - 1} * frame.linesize[0] + start : nullptr;
}

}  // namespace

FfmpegDecoder::FfmpegDecoder(const DecoderSetup& setup, Acceleration acceleration)
    : ring_(setup.ring), file_(setup.file), acceleration_(std::move(acceleration)), context_(new_codec(setup.codec)) {
  if (setup.codec == nullptr) {
    throw Error(file_.string() + ": this FFmpeg has no decoder for its video (" +
                avcodec_get_name(setup.parameters.codec_id) + ")");
  }
  check(avcodec_parameters_to_context(context_.get(), &setup.parameters), file_, "set up the decoder");
  context_->pkt_timebase = setup.time_base;
  context_->thread_count = setup.threads;
  if (setup.low_delay) context_->thread_type = FF_THREAD_SLICE;
  // dav1d needs the flag. Older codecs would give B-frames out of order with it.
  if (setup.low_delay && setup.codec->id == AV_CODEC_ID_AV1) context_->flags |= AV_CODEC_FLAG_LOW_DELAY;
  context_->flags |= AV_CODEC_FLAG_UNALIGNED;  // Crops the left edge exactly.
  context_->err_recognition = AV_EF_CRCCHECK;
  context_->opaque = this;
  context_->get_buffer2 = get_buffer;
  allow_threaded_callbacks(*context_);
  if (acceleration_.device != nullptr) {
    context_->hw_device_ctx = allocated(av_buffer_ref(acceleration_.device));
    context_->get_format = get_format;
    expose_nvdec_surfaces(*context_);
  }
  check(avcodec_open2(context_.get(), setup.codec, nullptr), file_, "start the decoder");
}

void FfmpegDecoder::begin_midway() {
  if (std::exchange(has_ended_, false)) avcodec_flush_buffers(context_.get());
  // Otherwise H.264 learns how far frames are reordered by dropping one.
  if (context_->codec_id == AV_CODEC_ID_H264) context_->strict_std_compliance = FF_COMPLIANCE_STRICT;
}

void FfmpegDecoder::keep_failure() {
  const std::lock_guard lock(failure_mutex_);
  failure_ = std::current_exception();
}

// If the device fails to start, FFmpeg logs why and asks again without it.
AVPixelFormat FfmpegDecoder::get_format(AVCodecContext* context, const AVPixelFormat* formats) {
  FfmpegDecoder& self = *static_cast<FfmpegDecoder*>(context->opaque);
  try {
    check_frame_size({context->width, context->height}, self.file_);
    std::string reason = self.acceleration_.objection(*context);
    for (; formats[1] != AV_PIX_FMT_NONE; ++formats) {
      if (*formats == AV_PIX_FMT_CUDA && reason.empty()) return *formats;
    }
    const std::string logged = self.watch_.take_complaint();
    if (reason.empty()) reason = logged.empty() ? "NVDEC does not take this video" : "NVDEC: " + logged;
    self.acceleration_.on_refusal(reason);
    return *formats;  // The last is the software decoder's.
  } catch (...) {
    self.keep_failure();
    return AV_PIX_FMT_NONE;
  }
}

int FfmpegDecoder::get_buffer(AVCodecContext* context, AVFrame* frame, int flags) {
  FfmpegDecoder& self = *static_cast<FfmpegDecoder*>(context->opaque);
  try {
    check_frame_size({context->width, context->height}, self.file_);
    if ((context->codec->capabilities & AV_CODEC_CAP_DR1) == 0 || frame->format == AV_PIX_FMT_CUDA) {
      return avcodec_default_get_buffer2(context, frame, flags);
    }
    Size padded = size_of(*frame);
    std::array<int, AV_NUM_DATA_POINTERS> pitch_alignments{};
    avcodec_align_dimensions2(context, &padded.width, &padded.height, pitch_alignments.data());
    self.ring_.fill(*frame, padded);
    if (std::uint8_t* end = picture_end(*context, *frame, {context->width, context->height})) {
      std::ranges::copy(undecoded_mark, end);
    }
    return 0;
  } catch (...) {
    self.keep_failure();
    return AVERROR(ENOMEM);
  }
}

void FfmpegDecoder::note_result(int result) {
  if (const std::lock_guard lock(failure_mutex_); failure_) std::rethrow_exception(failure_);
  if (result == AVERROR(ENOMEM)) check(result, file_, "decode");
  const bool failed = result < 0 && result != AVERROR(EAGAIN) && result != AVERROR_EOF;
  if (failed && complaint_.empty()) complaint_ = failure_reason(result);
  take_logged_error();
}

void FfmpegDecoder::send(const AVPacket* packet) {
  has_ended_ = packet == nullptr;
  // To FFmpeg an empty packet would be the end.
  if (packet == nullptr || packet->size > 0) note_result(avcodec_send_packet(context_.get(), packet));
}

FramePtr FfmpegDecoder::receive() {
  FramePtr frame = new_frame();
  // Good frames may wait behind a bad one on each thread.
  for (int failures = 0; failures <= 2 * context_->thread_count; ++failures) {
    const int result = avcodec_receive_frame(context_.get(), frame.get());
    note_result(result);
    if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) break;
    if (result < 0) continue;
    check_frame_size(size_of(*frame), file_);
    const std::uint8_t* end = picture_end(*context_, *frame, size_of(*frame));
    const bool flawed = frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0 ||
                        (end != nullptr && std::equal(undecoded_mark.begin(), undecoded_mark.end(), end));
    if (flawed && complaint_.empty()) complaint_ = "a frame was decoded with errors";
    return frame;
  }
  return nullptr;
}

std::string FfmpegDecoder::take_complaint() {
  std::string logged = watch_.take_complaint();
  std::string returned = std::exchange(complaint_, {});
  return logged.empty() ? returned : logged;
}

bool FfmpegDecoder::is_lossless(const AVFrame& first) const {
  // JPEG XL's decoder does not say, so it must be assumed.
  return context_->codec_id == AV_CODEC_ID_JPEGXL || is_always_lossless(context_->codec_id) ||
         is_marked_lossless(*context_, first) || has_lossless_settings(first);
}

}  // namespace undistort
