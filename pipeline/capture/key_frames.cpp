#include "pipeline/capture/key_frames.h"

namespace undistort {

bool is_whole_key_frame(const AVPacket& packet, const AVCodecParameters& parameters) {
  if ((packet.flags & AV_PKT_FLAG_KEY) == 0) return false;
  if (!is_named(avcodec_get_name(parameters.codec_id), "h264,hevc,vp9,av1")) return true;
  const std::unique_ptr<AVCodecParserContext, decltype(&av_parser_close)> parser(av_parser_init(parameters.codec_id),
                                                                                 av_parser_close);
  const CodecPtr context = new_codec(nullptr);
  if (!parser || avcodec_parameters_to_context(context.get(), &parameters) < 0) return false;
  parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
  std::uint8_t* frame = nullptr;
  int frame_size = 0;
  av_parser_parse2(parser.get(), context.get(), &frame, &frame_size, packet.data, packet.size, 0, 0, 0);
  return parser->key_frame == 1 && parser->pict_type == AV_PICTURE_TYPE_I;
}

}  // namespace undistort
