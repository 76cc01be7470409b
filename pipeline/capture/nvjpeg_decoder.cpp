#include "pipeline/capture/nvjpeg_decoder.h"

extern "C" {
#include <libavcodec/bsf.h>
}

#include <utility>

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/ffmpeg/timing.h"

namespace undistort {
namespace {

constexpr std::size_t max_jpeg_kinds = 64;
constexpr const char* unsuited_kind = "nvJPEG does not take this kind of JPEG";

// Fields, flipped pictures and RGB are rearranged by FFmpeg after decoding.
bool is_stored_plainly(const AVFrame& frame, Size coded) {
  const char* format = av_get_pix_fmt_name(without_implied_range(pixel_format_of(frame)));
  return is_named(format, "gray,yuv420p,yuv422p,yuv440p,yuv444p") && size_of(frame) == coded && frame.linesize[0] > 0 &&
         field_order(frame) == AV_FIELD_PROGRESSIVE;
}

// Null if that fails.
PacketPtr with_standard_tables(const AVPacket& packet) {
  const AVBitStreamFilter* kind = av_bsf_get_by_name("mjpeg2jpeg");
  AVBSFContext* context = nullptr;
  if (kind == nullptr || av_bsf_alloc(kind, &context) < 0) return nullptr;
  const std::unique_ptr<AVBSFContext, Release<av_bsf_free>> filter(context);
  filter->par_in->codec_id = AV_CODEC_ID_MJPEG;
  PacketPtr result = clone_packet(packet);
  const bool worked = av_bsf_init(context) >= 0 && av_bsf_send_packet(context, result.get()) >= 0 &&
                      av_bsf_receive_packet(context, result.get()) >= 0;
  return worked ? std::move(result) : nullptr;
}

}  // namespace

std::shared_ptr<JpegModels::Kind> JpegModels::find(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  if (const auto known = kinds_.find(kind); known != kinds_.end()) return known->second;
  if (kinds_.size() >= max_jpeg_kinds) kinds_.clear();
  return kinds_[kind] = std::make_shared<Kind>();
}

void NvjpegDecoder::send(const AVPacket* packet) {
  if (packet == nullptr || (packet->flags & AV_PKT_FLAG_DISCARD) != 0 || !try_hardware(*packet)) software_.send(packet);
}

// Leaves the software's frame in decoded_.
std::shared_ptr<const AVFrame> NvjpegDecoder::learn_model(const AVPacket& packet, Size size) {
  software_.send(&packet);
  decoded_ = software_.receive();
  complaint_ = software_.take_complaint();
  if (!decoded_ || !is_stored_plainly(*decoded_, size)) return nullptr;
  FramePtr model = new_frame();
  model->format = decoded_->format;
  copy_properties(*decoded_, *model);
  return model;
}

// Null if nvJPEG refuses.
FramePtr NvjpegDecoder::decode_on_gpu(const AVPacket& packet, std::string_view file, const JpegLayout& layout,
                                      const AVFrame& model) const {
  const PacketPtr completed = layout.has_huffman_tables ? nullptr : with_standard_tables(packet);
  if (completed) file = bytes_of(completed->data, completed->size - (packet.size - file.size()));
  FramePtr frame = ring_.allocate(pixel_format_of(model), layout.size, &shared_.gpu);
  if (!shared_.gpu.jpeg()->decode(file, view_of(*frame))) return nullptr;
  copy_properties(model, *frame);
  frame->pts = packet.pts;
  frame->pkt_dts = packet.dts;
  frame->best_effort_timestamp = packet_time(packet);
  set_frame_duration(*frame, packet.duration);
  return frame;
}

// False if the packet is still to be decoded.
bool NvjpegDecoder::try_hardware(const AVPacket& packet) {
  const std::string_view bytes = bytes_of(packet.data, packet.size);
  const std::optional<JpegLayout> layout = read_jpeg_layout(bytes);
  if (!layout) return false;
  if (!layout->is_baseline || !layout->has_quantisers) {
    shared_.policy.decline("nvJPEG is used for baseline JPEG only");
    return false;
  }
  const std::string_view file = intact_jpeg(bytes, *layout);
  if (file.empty()) return false;

  const std::shared_ptr<JpegModels::Kind> kind = shared_.models.find(layout->kind);
  std::unique_lock lock(kind->mutex);
  if (kind->is_known) {
    lock.unlock();
    if (kind->model) decoded_ = decode_on_gpu(packet, file, *layout, *kind->model);
    if (!kind->model) shared_.policy.decline(unsuited_kind);
    return decoded_ != nullptr;
  }

  std::shared_ptr<const AVFrame> model = learn_model(packet, layout->size);
  if (!decoded_ || !complaint_.empty()) return true;
  // It is decoded again, so that the result does not depend on which thread came first.
  if (FramePtr frame = model ? decode_on_gpu(packet, file, *layout, *model) : nullptr) {
    decoded_ = std::move(frame);
  } else {
    shared_.policy.decline(unsuited_kind);
    model.reset();
  }
  kind->model = std::move(model);
  kind->is_known = true;
  return true;
}

std::string NvjpegDecoder::take_complaint() {
  return complaint_.empty() ? software_.take_complaint() : std::exchange(complaint_, {});
}

}  // namespace undistort
