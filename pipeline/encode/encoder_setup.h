#pragma once

#include <vector>

#include "pipeline/capture/source.h"
#include "pipeline/encode/picture_format.h"
#include "warp/error.h"

namespace undistort {

// The installed encoders for a codec, best first.
std::vector<const AVCodec*> encoders_for(AVCodecID codec);
// Those that --codec names, by an encoder's name or a codec's. Throws UsageError if there are none.
std::vector<const AVCodec*> named_encoders(const std::string& name);

inline bool is_nvenc(std::string_view encoder) { return encoder.ends_with("_nvenc"); }

// Whether our settings for it are visually transparent, or lossless if that is asked.
bool has_default_settings(const AVCodec& encoder, bool lossless);

// An encoder refused while --codec-option was given. Another encoder would read the options differently.
class BadCodecOption : public UsageError {
 public:
  using UsageError::UsageError;
};

struct EncoderRequest {
  const AVCodec& encoder;
  const SourceInfo& source;
  const AVFrame& first;  // The source's first frame.
  const EncodeSettings& settings;
  PictureFormat format;
  Size size;
  AVRational pixel_aspect{0, 1};
  bool lossless = false;
  bool global_header = false;
  bool may_reorder = true;
  bool low_delay = false;  // Each frame comes out before the next goes in, and the caller asks for key frames.
  int threads = 0;         // 0 leaves it to the encoder.
};

// An open encoder whose frames are timed 0, 1, 2 and so on. Throws UsageError, "SUBJECT ...", if it refuses.
CodecPtr open_encoder(const EncoderRequest& request, const std::string& subject);

}  // namespace undistort
