#include "pipeline/live/input/live_input.h"

#include "pipeline/ffmpeg/timing.h"
#include "pipeline/live/input/stream_input.h"
#include "pipeline/live/v4l2/camera_input.h"

namespace undistort {

AVStream& InputStreams::add() {
  AVStream& stream = *allocated(avformat_new_stream(context_.get(), nullptr));
  stream.time_base = microseconds;
  return stream;
}

AVCodecParameters& InputStreams::add_video(AVCodecID codec, AVPixelFormat pixels, Size size, AVRational rate) {
  AVStream& stream = add();
  stream.avg_frame_rate = rate;
  stream.disposition = AV_DISPOSITION_DEFAULT;
  AVCodecParameters& video = *stream.codecpar;
  video.codec_type = AVMEDIA_TYPE_VIDEO;
  video.codec_id = codec;
  video.format = pixels;
  video.width = size.width;
  video.height = size.height;
  return video;
}

std::int64_t InputStreams::frame_period() const {
  return std::max<std::int64_t>(1, rescale_time(1, av_inv_q(video().avg_frame_rate), microseconds));
}

std::unique_ptr<LiveInput> open_live_input(const InputSetup& setup) {
  if (setup.address.kind() == Address::Kind::video_device) return std::make_unique<CameraInput>(setup);
  return std::make_unique<StreamInput>(setup);
}

}  // namespace undistort
