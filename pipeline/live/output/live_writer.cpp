#include "pipeline/live/output/live_writer.h"

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "pipeline/stills/jpeg_writer.h"
#include "warp/error.h"

namespace undistort {
namespace {

RunSettings settings_for(const OutputSetup& setup, const AVOutputFormat& format) {
  RunSettings settings = setup.settings;
  EncodeSettings& encode = settings.encode;
  // The codec is meant for the run's other outputs.
  if (is_named(format.name, "yuv4mpegpipe,rawvideo")) {
    encode.codec.clear();
    encode.codec_options.clear();
  }
  // Most players of streams take nothing else.
  const bool is_for_players = setup.address.kind() == Address::Kind::network && is_named(format.name, "rtsp,mpegts");
  if (is_for_players && encode.pixel_format.empty() && encode.codec.empty()) encode.pixel_format = "yuv420p";
  return settings;
}

}  // namespace

void check_live_container(const AVOutputFormat& format, const std::filesystem::path& name) {
  if (is_named(format.name, "matroska,webm,mp4,mov,mpegts,nut,yuv4mpegpipe,rawvideo,h264,hevc,mjpeg,mpjpeg")) return;
  throw UsageError(name.string() + ": " + (is_named(format.name, "image2") ? "stills" : format.name) +
                   " cannot be written live; use Matroska (.mkv), MP4, MPEG-TS or NUT");
}

LiveWriter::LiveWriter(const OutputSetup& setup, const std::filesystem::path& name, const AVOutputFormat& format,
                       Delivery delivery, const Shot& first)
    : settings_(settings_for(setup, format)),
      writer_({.path = name,
               .settings = settings_,
               .rules = setup.rules,
               .source = setup.source,
               .first = *first.source,
               .output_size = first.optics->output_size(),
               .pixel_aspect = output_pixel_aspect(setup.source.pixel_aspect, first.optics->correction(),
                                                   setup.settings.geometry.inverse),
               .gpu = first.optics->gpu()},
              {format, setup.source, delivery}),
      format_(writer_.encoder().format_for(*first.source)) {}

PictureFormat LiveWriter::rehearse(const OutputSetup& setup, const std::filesystem::path& name,
                                   const AVOutputFormat& format, Delivery delivery, const Shot& first) {
  const LiveWriter trial(setup, name, format, delivery, first);
  PictureFormat pictures = trial.format();
  pictures.device_pool = nullptr;
  if (trial.writer_.encoder().name() == "nvjpeg")
    encode_jpeg(*first.corrected(pictures).frame, 90, first.optics->gpu()->jpeg(), name);
  return pictures;
}

void LiveWriter::write(Picture picture) {
  if (!origin_ && !picture.frame) return;
  if (!origin_) origin_ = picture.frame->pts;
  if (picture.frame) picture.frame->pts -= *origin_;
  // By the clock, since frames may be dropped and their rate unknown. A reader can then join each second.
  if (picture.frame && picture.frame->pts >= next_key_frame_ && !settings_.encode.codec_options.contains("g")) {
    picture.frame->pict_type = AV_PICTURE_TYPE_I;
    next_key_frame_ = picture.frame->pts + AV_TIME_BASE - frame_duration(*picture.frame) / 2;
  }
  for (const PacketPtr& packet : picture.packets) shift_packet(*packet, -*origin_);
  writer_.write(std::move(picture));
}

}  // namespace undistort
