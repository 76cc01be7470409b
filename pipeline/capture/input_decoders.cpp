#include "pipeline/capture/input_decoders.h"

#include <algorithm>

#include "pipeline/capture/nvdec_decoder.h"
#include "pipeline/capture/split_decoder.h"
#include "pipeline/ordered_tasks.h"

namespace undistort {
namespace {

SplitPlan plan_nvdec_sessions(Gpu& gpu, int engines, const AVCodecParameters& video, Demand demand) {
  constexpr std::size_t session_frames = 48;  // What a session's own surfaces may take.
  const std::size_t sample_size = video.format == AV_PIX_FMT_YUV420P10 ? 2 : 1;
  const std::size_t frame_size = std::max<std::size_t>(sample_size * video.width * video.height * 3 / 2, 1 << 16);
  const std::size_t frames = gpu.free_bytes() / 4 / frame_size;
  // A session leaves its engine idle while it hands over a frame. With three for each, they are about 90 % busy.
  const std::size_t sessions = std::clamp<std::size_t>(frames / session_frames, 1, 3 * engines);
  return {.sessions = static_cast<int>(sessions),
          .frames_ahead = frames,
          .shortest_run = 30,
          .on_demand = demand != Demand::high,
          .device_only = true};
}

}  // namespace

Gpu* InputDecoders::usable_gpu() {
  Gpu* gpu = policy_.is_allowed() ? backend_.get().gpu() : nullptr;
  if (gpu == nullptr && policy_.is_required()) policy_.decline("the backend is not a GPU");
  return gpu;
}

std::unique_ptr<Decoder> InputDecoders::open_video(const DecoderSetup& setup, Demand demand) {
  if (setup.parameters.codec_id != AV_CODEC_ID_MJPEG) {
    std::unique_ptr<Decoder> decoder = open_nvdec(setup, demand);
    return decoder ? std::move(decoder) : std::make_unique<FfmpegDecoder>(setup);
  }
  accelerate_stills(AV_CODEC_ID_MJPEG);
  if (demand == Demand::live) return open_picture(setup);
  const SplitPlan plan{.sessions = picture_width(), .frames_ahead = static_cast<std::size_t>(picture_width())};
  return std::make_unique<SplitDecoder>(setup.parameters, plan, [this, setup] { return open_picture(setup); });
}

// Null if software must decode it.
std::unique_ptr<Decoder> InputDecoders::open_nvdec(const DecoderSetup& setup, Demand demand) {
  const AVCodecParameters& video = setup.parameters;
  Gpu* gpu = usable_gpu();
  if (gpu == nullptr) return nullptr;
  std::string objection = nvdec_objection(setup.codec, static_cast<AVPixelFormat>(video.format), video.profile,
                                          {video.width, video.height});
  const int engines = objection.empty() ? gpu->video_engines() : 0;
  if (engines == 0) {
    policy_.decline(objection.empty() ? "the GPU or its driver has no NVDEC" : objection);
    return nullptr;
  }
  const auto open_session = [this, setup, gpu] { return std::make_unique<NvdecDecoder>(setup, *gpu, policy_); };
  if (demand == Demand::live) return open_session();
  return std::make_unique<SplitDecoder>(video, plan_nvdec_sessions(*gpu, engines, video, demand), open_session);
}

void InputDecoders::accelerate_stills(AVCodecID codec, JpegModels* lasting) {
  Gpu* gpu = usable_gpu();
  if (gpu == nullptr) return;
  if (codec != AV_CODEC_ID_MJPEG) {
    policy_.decline(std::string("the GPU is not used for ") + avcodec_get_name(codec));
  } else if (gpu->jpeg() == nullptr) {
    policy_.decline("nvJPEG is not installed, or was not when this program was built");
  } else {
    jpeg_ = std::make_unique<JpegSharing>(*gpu, policy_, lasting);
  }
}

std::unique_ptr<RunDecoder> InputDecoders::open_picture(const DecoderSetup& setup) {
  DecoderSetup single = setup;
  single.threads = 1;
  if (jpeg_ && setup.parameters.codec_id == AV_CODEC_ID_MJPEG) return std::make_unique<NvjpegDecoder>(single, *jpeg_);
  return std::make_unique<FfmpegDecoder>(single);
}

// Threads that call nvJPEG mostly wait, and must be enough to fill the next batches meanwhile.
int InputDecoders::picture_width() const { return jpeg_ ? 28 : codec_threads(); }

std::string_view decoder_name(const AVFrame& frame, AVCodecID codec) {
  if (!is_on_device(frame)) return "software";
  return codec == AV_CODEC_ID_MJPEG ? "nvjpeg" : "nvdec";
}

}  // namespace undistort
