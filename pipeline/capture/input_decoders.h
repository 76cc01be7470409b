#pragma once

#include "pipeline/backend_start.h"
#include "pipeline/capture/nvjpeg_decoder.h"

namespace undistort {

// How far ahead an input may be decoded.
enum class Demand : std::uint8_t {
  live,     // Not at all: it is a pipe, whose frames must not wait for later ones.
  unknown,  // As far as the sink turns out to need.
  high,     // As far as the hardware can.
};

// Chooses the decoders of one input, and holds what they share. It must outlive them, and `backend` it.
class InputDecoders {
 public:
  InputDecoders(DecoderChoice choice, const std::filesystem::path& input, BackendStart& backend)
      : policy_(choice, input), backend_(backend) {}

  // Waits for the backend if that may decode.
  std::unique_ptr<Decoder> open_video(const DecoderSetup& setup, Demand demand);

  // From now on, JPEG stills go to the GPU, if there is one. Waits for the backend.
  void accelerate_stills(AVCodecID codec, JpegModels* lasting = nullptr);
  // Any thread may call it, though not during accelerate_stills().
  std::unique_ptr<RunDecoder> open_picture(const DecoderSetup& setup);
  bool requires_hardware() const { return policy_.is_required(); }
  bool decodes_jpeg_on_gpu() const { return jpeg_ != nullptr; }
  // How many pictures to decode at once.
  int picture_width() const;

 private:
  Gpu* usable_gpu();
  std::unique_ptr<Decoder> open_nvdec(const DecoderSetup& setup, Demand demand);

  HardwareDecoding policy_;
  BackendStart& backend_;
  std::unique_ptr<JpegSharing> jpeg_;
};

// "nvdec", "nvjpeg" or "software".
std::string_view decoder_name(const AVFrame& frame, AVCodecID codec);

}  // namespace undistort
