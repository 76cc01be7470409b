#include "pipeline/still_file.h"

#include <algorithm>

#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/convert.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/output_file.h"
#include "pipeline/stills/heif_file.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {

std::string encode_still(const std::filesystem::path& name, const ConstFrameView& picture) {
  capture_ffmpeg_log();
  const AVPixelFormat given = pixel_format_for(*picture.format.layout);
  const AVCodecID type = still_codec_for_name(name);
  const AVCodec* codec = is_heif_codec(type) ? nullptr : avcodec_find_encoder(type);
  const std::vector<AVPixelFormat> formats =
      codec != nullptr ? encoder_pixel_formats(*codec) : std::vector<AVPixelFormat>();
  const auto stored = std::ranges::find_if(formats, [&](AVPixelFormat format) {
    return given != AV_PIX_FMT_NONE && (format == given || av_pix_fmt_swap_endianness(format) == given);
  });
  if (stored == formats.end()) {
    throw UsageError(name.string() + ": this type of file cannot hold " + picture.format.layout->name +
                     " pixels; use " + (picture.format.layout->type == SampleType::f32 ? ".exr" : ".png"));
  }

  const FrameRing ring;
  FramePtr frame = ring.allocate(given, picture.format.size);
  copy_frame(picture, view_of(*frame));
  frame = FormatConverter(ring).convert(std::move(frame), *stored);

  const CodecPtr encoder = new_codec(codec);
  encoder->width = frame->width;
  encoder->height = frame->height;
  encoder->pix_fmt = *stored;
  encoder->time_base = {1, 1};
  Dictionary options;
  if (codec->id == AV_CODEC_ID_EXR) options.set("compression", "zip16");
  check(avcodec_open2(encoder.get(), codec, options.address()), name, "start the encoder");
  return encode_only_frame(*encoder, *frame, name);
}

void write_still(const std::filesystem::path& path, const ConstFrameView& picture, bool overwrite) {
  OutputFile file(path, OutputRules(overwrite));
  file.write(encode_still(path, picture));
  file.commit();
}

Frame read_still(const std::filesystem::path& path) {
  capture_ffmpeg_log();
  const FrameRing ring;
  DecodedStill still = decode_still(path, ring);
  if (!still.complaint.empty()) throw Error(path.string() + ": cannot decode: " + still.complaint);
  const FramePtr decoded = FormatConverter(ring).to_working_format(std::move(still.frame));
  const FrameView view = view_of(*decoded);
  Frame frame = make_frame(view.format);
  copy_frame(view, frame.view);
  return frame;
}

}  // namespace undistort
