#include "pipeline/encode/carried_streams.h"

#include <algorithm>
#include <array>
#include <span>

#include "config/log.h"
#include "pipeline/encode/left_behind.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/error.h"

namespace undistort {
namespace {

std::string stream_label(const AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  std::array<char, AV_FOURCC_MAX_STRING_SIZE> tag{};
  const bool is_opaque = codec.codec_id == AV_CODEC_ID_NONE || codec.codec_id == AV_CODEC_ID_BIN_DATA;
  return is_opaque && codec.codec_tag != 0 ? av_fourcc_make_string(tag.data(), codec.codec_tag)
                                           : avcodec_get_name(codec.codec_id);
}

// The muxer makes these anew from the timecode tag and the chapters; the rest are the demuxer's own inventions.
bool is_rebuilt(const AVStream& stream) {
  return extra_kind(stream) == Extra::data && is_named(stream_label(stream).c_str(), "tmcd,text,epg,dvd_nav_packet");
}

// FFmpeg knows too little of such a track to write it intact.
bool is_private(const AVStream& stream, const AVFormatContext& input) {
  const AVCodecParameters& codec = *stream.codecpar;
  if (codec.codec_type == AVMEDIA_TYPE_AUDIO) return codec.sample_rate <= 0 || codec.codec_id == AV_CODEC_ID_NONE;
  if (extra_kind(stream) != Extra::data) return false;
  return is_named(input.iformat->name, "mov") ? stream_label(stream) != "gpmd" : codec.codec_id == AV_CODEC_ID_NONE;
}

// Null if there is none.
std::unique_ptr<StreamConverter> fitting_converter(const AVStream& stream, const Container& container,
                                                   const AVCodecParameters& video, const std::filesystem::path& file) {
  for (std::unique_ptr<StreamConverter>& converter :
       (container.is_live() ? live_converters : lossless_converters)(stream, file)) {
    if (container.holds(converter->parameters(), video)) return std::move(converter);
  }
  return nullptr;
}

// A type of file that holds all that is to be kept of the input, or "".
std::string extension_for_all(const SinkSetup& setup) {
  const AVFormatContext& input = *setup.source.container;
  // The video's codec would be chosen anew, so one that all these types take stands in for it.
  const ParametersPtr video = new_parameters();
  video->codec_type = AVMEDIA_TYPE_VIDEO;
  video->codec_id = AV_CODEC_ID_MPEG4;
  video->width = setup.output_size.width;
  video->height = setup.output_size.height;
  for (std::string extension : {".mkv", ".mp4", ".mov", ".ts", ".m2ts", ".nut", ".avi"}) {
    const Container container("trial" + extension, false, setup.source);
    const auto fits = [&](const AVStream* stream) {
      if (stream == setup.source.video || is_rebuilt(*stream) || setup.drops(extra_kind(*stream)) ||
          is_private(*stream, input))
        return true;
      if (is_cover(*stream)) return container.is("matroska,mp4");
      return container.holds(*stream->codecpar, *video) ||
             fitting_converter(*stream, container, *video, setup.source.name) != nullptr;
    };
    if ((input.nb_chapters == 0 || container.holds_chapters() || setup.drops(Extra::chapters)) &&
        (setup.source.orientation == Orientation{} || container.holds_rotation() || setup.drops(Extra::rotation)) &&
        std::ranges::all_of(std::span(input.streams, input.nb_streams), fits)) {
      return extension;
    }
  }
  return "";
}

}  // namespace

Extra extra_kind(const AVStream& stream) {
  if (is_cover(stream)) return Extra::attachments;
  switch (stream.codecpar->codec_type) {
    case AVMEDIA_TYPE_VIDEO:
      return Extra::other_video;
    case AVMEDIA_TYPE_AUDIO:
      return Extra::audio;
    case AVMEDIA_TYPE_SUBTITLE:
      return Extra::subtitles;
    case AVMEDIA_TYPE_ATTACHMENT:
      return Extra::attachments;
    default:
      return Extra::data;
  }
}

CarriedStreams::CarriedStreams(const SinkSetup& setup, const Container& container, const AVCodecParameters& video,
                               AVFormatContext& muxer, const Recode& recode)
    : container_(container), muxer_(muxer) {
  const AVFormatContext* input = setup.source.container;
  if (input == nullptr || container.holds_only_pictures()) {
    video_ = &container.add_stream(muxer, video);
    if (!container.is_live()) report_all_but_pictures(setup);
    return;
  }
  std::vector<std::string> private_tracks;
  for (const AVStream* stream : std::span(input->streams, input->nb_streams)) {
    const Extra kind = extra_kind(*stream);
    if (stream == setup.source.video) {
      video_ = &add_like(*stream, video);
    } else if (is_rebuilt(*stream) || setup.drops(kind)) {
      continue;
    } else if (is_private(*stream, *input)) {
      private_tracks.push_back(stream_label(*stream));
    } else if (const AVCodecParameters* recoded = kind == Extra::other_video ? recode(*stream) : nullptr) {
      recoded_[stream->index] = &add_like(*stream, *recoded);
    } else {
      add(*stream, setup, video);
    }
  }
  if (!private_tracks.empty()) {
    setup.source.omissions->add(fmt::format("{}: leaving out tracks that FFmpeg cannot write intact: {}",
                                            setup.source.name.string(), fmt::join(private_tracks, ", ")));
  }
}

void CarriedStreams::add(const AVStream& input, const SinkSetup& setup, const AVCodecParameters& video) {
  if (is_cover(input) && add_cover(input)) return;
  const std::string_view kind = extra_name(extra_kind(input));
  Route route{.time_base = input.time_base};
  if (!is_cover(input) && container_.holds(*input.codecpar, video)) {
    route.output = &add_like(input, *input.codecpar);
    copy_stream_side_data(input, *route.output);
    if (input.codecpar->codec_id == AV_CODEC_ID_OPUS && container_.is("matroska,webm") &&
        !matroska_adds_codec_delay()) {
      route.delay = rescale_time(input.codecpar->initial_padding, {1, 48000}, input.time_base);
    }
  } else {
    route.converter = fitting_converter(input, container_, video, setup.source.name);
    if (!route.converter) {
      const std::string better = extension_for_all(setup);
      throw UsageError(fmt::format("{}: this type of file cannot hold the input's {} (stream {}, {}); {}--drop {}",
                                   setup.name().string(), kind, input.index, stream_label(input),
                                   better.empty() ? "" : "use " + better + ", or ", kind));
    }
    route.output = &add_like(input, route.converter->parameters());
    // A live output is opened again and again.
    logger().log(container_.is_live() ? spdlog::level::debug : spdlog::level::info,
                 "{}: holds no {}; converting stream {} to {}", setup.name().string(), stream_label(input), input.index,
                 stream_label(*route.output));
  }
  routes_.emplace(input.index, std::move(route));
}

bool CarriedStreams::add_cover(const AVStream& input) {
  const AVPacket& picture = input.attached_pic;
  const char* codec = avcodec_get_name(input.codecpar->codec_id);
  if (container_.is("mp4,ipod") && is_named(codec, "mjpeg,png,bmp")) {
    covers_.emplace_back(clone_packet(picture))->stream_index = add_like(input, *input.codecpar).index;
    return true;
  }
  const AVCodecDescriptor* about = avcodec_descriptor_get(input.codecpar->codec_id);
  if (!container_.is("matroska") || about == nullptr || about->mime_types == nullptr) return false;

  // Matroska keeps covers as attached files.
  const ParametersPtr file = new_parameters();
  file->codec_type = AVMEDIA_TYPE_ATTACHMENT;
  file->codec_id = input.codecpar->codec_id;
  file->extradata = static_cast<std::uint8_t*>(allocated(av_mallocz(picture.size + AV_INPUT_BUFFER_PADDING_SIZE)));
  file->extradata_size = picture.size;
  std::copy_n(picture.data, picture.size, file->extradata);
  AVStream& attachment = add_like(input, *file);
  attachment.disposition = 0;
  const std::string name = std::string("cover.") + (is_named(codec, "mjpeg") ? "jpg" : codec);
  av_dict_set(&attachment.metadata, "filename", name.c_str(), AV_DICT_DONT_OVERWRITE);
  av_dict_set(&attachment.metadata, "mimetype", about->mime_types[0], AV_DICT_DONT_OVERWRITE);
  return true;
}

AVStream& CarriedStreams::add_like(const AVStream& input, const AVCodecParameters& parameters) {
  AVStream& output = container_.add_stream(muxer_, parameters);
  if (parameters.codec_type != AVMEDIA_TYPE_AUDIO) output.time_base = input.time_base;
  output.avg_frame_rate = input.avg_frame_rate;
  output.disposition = input.disposition;
  av_dict_copy(&output.metadata, input.metadata, 0);
  return output;
}

std::vector<PacketPtr> CarriedStreams::carry(PacketPtr packet) {
  const auto found = routes_.find(packet->stream_index);
  if (found == routes_.end()) return {};
  // Only an edit list can hide what lies before the start.
  const bool is_hidden = (packet->flags & AV_PKT_FLAG_DISCARD) != 0 && packet_time(*packet) < -packet->duration;
  if (is_hidden && !container_.is_mp4_family()) return {};
  Route& route = found->second;
  if (route.converter) return address(route, route.converter->convert(packet.get()));
  std::vector<PacketPtr> packets;
  packets.push_back(std::move(packet));
  return address(route, std::move(packets));
}

std::vector<PacketPtr> CarriedStreams::finish() {
  std::vector<PacketPtr> packets;
  for (auto& [index, route] : routes_) {
    if (route.converter)
      std::ranges::move(address(route, route.converter->convert(nullptr)), std::back_inserter(packets));
  }
  return packets;
}

std::vector<PacketPtr> CarriedStreams::address(Route& route, std::vector<PacketPtr> packets) {
  AVStream& output = *route.output;
  for (const PacketPtr& packet : packets) {
    shift_packet(*packet, route.delay);
    const std::int64_t dts = packet->dts;
    av_packet_rescale_ts(packet.get(), route.time_base, output.time_base);
    packet->stream_index = output.index;
    packet->pos = -1;
    // Matroska rounds times to milliseconds; counting samples takes the jitter out again.
    const int samples = output.codecpar->codec_type == AVMEDIA_TYPE_AUDIO
                            ? av_get_audio_frame_duration2(output.codecpar, packet->size)
                            : 0;
    if (samples > 0 && dts != AV_NOPTS_VALUE && av_cmp_q(route.time_base, output.time_base) > 0) {
      packet->pts = packet->dts = av_rescale_delta(route.time_base, dts, {1, output.codecpar->sample_rate}, samples,
                                                   &route.sample_clock, output.time_base);
    }
  }
  return packets;
}

}  // namespace undistort
