#include "pipeline/capture/nvjpeg_decoder.h"

#include <utility>

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/ffmpeg/timing.h"
#include "pipeline/stills/jpeg_layout.h"

namespace undistort {
namespace {

constexpr std::size_t max_jpeg_kinds = 64;

// Fields, flipped pictures and RGB are rearranged by FFmpeg after decoding.
bool is_stored_plainly(const AVFrame& frame, Size coded) {
  const char* format = av_get_pix_fmt_name(without_implied_range(pixel_format_of(frame)));
  return is_named(format, "gray,yuv420p,yuv422p,yuv440p,yuv444p") && size_of(frame) == coded && frame.linesize[0] > 0 &&
         field_order(frame) == AV_FIELD_PROGRESSIVE;
}

}  // namespace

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

void NvjpegDecoder::remember(const std::string& kind, std::shared_ptr<const AVFrame> model) {
  if (!model) shared_.policy.decline("nvJPEG does not take this kind of JPEG");
  const std::lock_guard lock(shared_.mutex);
  if (shared_.models.size() >= max_jpeg_kinds) shared_.models.clear();
  shared_.models[kind] = std::move(model);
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

  std::unique_lock lock(shared_.mutex);
  const auto known = shared_.models.find(layout->kind);
  const bool is_new = known == shared_.models.end();
  std::shared_ptr<const AVFrame> model = is_new ? nullptr : known->second;
  lock.unlock();
  if (is_new) model = learn_model(packet, layout->size);
  if (is_new && (!decoded_ || !complaint_.empty())) return true;

  // The first picture is decoded again, so that the result does not depend on which thread came first.
  FramePtr frame = model ? ring_.allocate(pixel_format_of(*model), layout->size, &shared_.gpu) : nullptr;
  const bool is_decoded = frame && shared_.gpu.jpeg()->decode(file, view_of(*frame));
  if (is_new) remember(layout->kind, is_decoded ? model : nullptr);
  if (!is_decoded) return is_new;
  copy_properties(*model, *frame);
  frame->pts = packet.pts;
  frame->best_effort_timestamp = packet_time(packet);
  set_frame_duration(*frame, packet.duration);
  decoded_ = std::move(frame);
  return true;
}

std::string NvjpegDecoder::take_complaint() {
  return complaint_.empty() ? software_.take_complaint() : std::exchange(complaint_, {});
}

}  // namespace undistort
