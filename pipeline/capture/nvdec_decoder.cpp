#include "pipeline/capture/nvdec_decoder.h"

#include <spdlog/fmt/fmt.h>

#include <utility>

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::size_t max_replay_bytes = std::size_t{256} << 20;

// Past High 10 come lossless coding and data partitions, which NVDEC is not known to decode exactly.
bool is_plain_h264(int profile) {
  const int number = profile & 0xff;
  return profile < 0 || number == 66 || number == 77 || number == 100 || number == 110;
}

}  // namespace

std::string nvdec_objection(const AVCodec* software, AVPixelFormat format, int profile, Size size) {
  if (software == nullptr) return "its codec is unknown";
  const char* codec = avcodec_get_name(software->id);
  if (!is_named(codec, "h264,hevc,vp9,av1")) return fmt::format("the GPU is not used for {}", codec);
  if (is_named(software->name, "libvpx-vp9")) return "NVDEC would drop its alpha";
  const AVPixelFormat plain = format != AV_PIX_FMT_NONE ? without_implied_range(format) : AV_PIX_FMT_YUV420P;
  if (plain != AV_PIX_FMT_YUV420P && plain != AV_PIX_FMT_YUV420P10) {
    return fmt::format("NVDEC is used for 4:2:0 of 8 or 10 bits, and this is {}", av_get_pix_fmt_name(format));
  }
  if (software->id == AV_CODEC_ID_H264 && !is_plain_h264(profile)) return "NVDEC is not exact on this H.264 profile";
  if (size.width % 2 != 0 || size.height % 2 != 0) return "NVDEC would resample its odd size";
  return "";
}

NvdecDecoder::NvdecDecoder(DecoderSetup setup, Gpu& gpu, HardwareDecoding& policy)
    : setup_(std::move(setup)),
      gpu_(gpu),
      policy_(policy),
      device_(gpu),
      reorders_(is_named(setup_.codec->name, "h264,hevc")) {
  // Only the decoder that has its codec's own name can use a device.
  const AVCodec* codec = avcodec_find_decoder_by_name(avcodec_get_name(setup_.codec->id));
  if (!device_.handle || codec == nullptr) {
    refusal_ = "this FFmpeg has no NVDEC";
    switch_to_software();
    return;
  }
  const auto objection = [this](const AVCodecContext& context) {
    std::string reason =
        nvdec_objection(setup_.codec, context.sw_pix_fmt, context.profile, {context.width, context.height});
    if (reason.empty()) planar_formats_[sample_depth(context.sw_pix_fmt) > 8] = context.sw_pix_fmt;
    return reason;
  };
  const auto on_refusal = [this](const std::string& reason) {
    refusal_ = reason;
    policy_.decline(reason);
  };
  // More threads would only take more of the 32 surfaces.
  decoder_ = std::make_unique<FfmpegDecoder>(
      DecoderSetup{codec, setup_.parameters, setup_.time_base, 1, setup_.ring, setup_.file},
      Acceleration{device_.handle.get(), objection, on_refusal});
}

void NvdecDecoder::begin_midway() {
  is_midway_ = true;
  decoder_->begin_midway();
}

// H.264 and HEVC change only where nothing refers back, and FFmpeg then goes on in software by itself, though on one
// thread. VP9 and AV1 may change at any frame, so a new decoder must catch up from the last key frame.
bool NvdecDecoder::must_replay() const { return !in_software_ && !refusal_.empty() && !(reorders_ && gave_frame_); }

void NvdecDecoder::keep_for_replay(const AVPacket& packet) {
  if (reorders_ ? gave_frame_ : (packet.flags & AV_PKT_FLAG_KEY) != 0) {
    since_key_.clear();
    kept_bytes_ = 0;
    frames_since_key_ = 0;
  }
  kept_bytes_ += packet.size;
  if (kept_bytes_ <= max_replay_bytes) since_key_.push_back(clone_packet(packet));
}

void NvdecDecoder::switch_to_software() {
  if (kept_bytes_ > max_replay_bytes) {
    throw Error(setup_.file.string() + ": NVDEC cannot go on (" + refusal_ + "); use --decoder software");
  }
  policy_.decline(refusal_);
  in_software_ = true;
  saw_damage_ = false;
  decoder_ = std::make_unique<FfmpegDecoder>(setup_);
  if (is_midway_) decoder_->begin_midway();
}

void NvdecDecoder::send(const AVPacket* packet) {
  if (packet != nullptr && !in_software_) keep_for_replay(*packet);
  decoder_->send(packet);
  if (packet != nullptr && refusal_.empty()) gpu_.traffic.uploaded += packet->size;
}

FramePtr NvdecDecoder::receive() {
  if (in_software_) return receive_replayed();
  FramePtr frame = decoder_->receive();
  const bool is_surface = frame && frame->format == AV_PIX_FMT_CUDA;
  const std::optional<NvdecPicture> picture =
      is_surface ? find_nvdec_picture(*frame, device_.lane->context()) : std::nullopt;
  if (is_surface && !picture) {
    refusal_ = "this FFmpeg hides NVDEC's reports of damage";
  } else if (is_surface && !reorders_ && frames_since_key_ > 0 && size_of(*frame) != size_since_key_) {
    refusal_ = "NVDEC cannot follow a change of size between key frames";
  }
  if (must_replay()) {
    frame.reset();
    switch_to_software();
    return receive_replayed();
  }
  if (!frame) return nullptr;
  gave_frame_ = true;
  ++frames_since_key_;
  size_since_key_ = size_of(*frame);
  if (!picture) return frame;
  FramePtr planar = take_from_surface(*frame);
  saw_damage_ |= device_.lane->is_damaged(picture->decoder, picture->index);
  return planar;
}

// Passes over the frames that the hardware has given already.
FramePtr NvdecDecoder::receive_replayed() {
  while (true) {
    FramePtr frame = decoder_->receive();
    if (frame && frames_since_key_ == 0) return frame;
    if (frame) {
      --frames_since_key_;
    } else if (since_key_.empty()) {
      return nullptr;
    } else {
      decoder_->send(since_key_.front().get());
      since_key_.pop_front();
    }
  }
}

// A session has too few surfaces for frames to wait in, and planar frames take the same kernels as software's do.
FramePtr NvdecDecoder::take_from_surface(const AVFrame& surface) {
  const auto left = static_cast<int>(surface.crop_left);
  const auto top = static_cast<int>(surface.crop_top);
  const AVPixelFormat stored = reinterpret_cast<const AVHWFramesContext*>(surface.hw_frames_ctx->data)->sw_format;
  FramePtr frame = setup_.ring.allocate(planar_formats_[sample_depth(stored) > 8],
                                        {surface.width - left, surface.height - top}, &gpu_);
  copy_properties(surface, *frame);
  frame->crop_left = frame->crop_top = 0;

  const FrameView planar = view_of(*frame);
  const auto plane = [&](int p, std::ptrdiff_t row) {
    return ConstPlaneView{surface.data[p] + row * surface.linesize[p] + left * planar.format.layout->sample_bytes(),
                          surface.linesize[p]};
  };
  device_.lane->unpack(plane(0, top), plane(1, top / 2), planar);
  return frame;
}

std::string NvdecDecoder::take_complaint() {
  if (must_replay()) return "";  // Software will judge those packets.
  std::string complaint = decoder_->take_complaint();
  if (std::exchange(saw_damage_, false) && complaint.empty()) complaint = "NVDEC found errors in a frame";
  return complaint;
}

}  // namespace undistort
