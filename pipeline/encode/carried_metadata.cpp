#include "pipeline/encode/carried_metadata.h"

extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/display.h>
#include <libavutil/timecode.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <span>

#include "pipeline/encode/hdr_metadata.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/timing.h"
#include "warp/error.h"

namespace undistort {
namespace {

// Tags, by their beginnings, that count the old bytes or name the old writer.
constexpr std::array stale_file_tags = {"major_brand", "minor_version", "compatible_brands", "encoder"};
constexpr std::array stale_stream_tags = {"DURATION", "BPS", "NUMBER_OF_", "_STATISTICS_"};
constexpr std::array stale_video_tags = {"encoder", "vendor_id", "alpha_mode", "rotate"};

// The tags for which FFmpeg's muxers know a standard field.
constexpr const char* quicktime_tags =
    "title,artist,author,album,date,comment,genre,copyright,make,model,location,location-eng,keywords,creation_time,"
    "timecode";
constexpr const char* mp4_tags =
    "title,artist,album_artist,composer,album,date,comment,genre,copyright,grouping,lyrics,description,synopsis,show,"
    "episode_id,network,keywords,episode_sort,season_number,media_type,hd_video,gapless_playback,compilation,track,"
    "disc,"
    "location,location-eng,creation_time,timecode";

void erase_tags(AVDictionary*& tags, std::span<const char* const> beginnings) {
  for (const char* beginning : beginnings) {
    while (const AVDictionaryEntry* tag = av_dict_get(tags, beginning, nullptr, AV_DICT_IGNORE_SUFFIX)) {
      av_dict_set(&tags, std::string(tag->key).c_str(), nullptr, 0);
    }
  }
}

std::vector<std::string> keys_outside(const AVDictionary* tags, const char* known) {
  std::vector<std::string> keys;
  for (const auto& tag : tag_list(tags)) {
    if (av_match_name(tag.first.c_str(), known) == 0) keys.push_back(tag.first);
  }
  return keys;
}

// Returns the flags that an MP4 muxer needs for them.
std::string carry_tags(const SinkSetup& setup, const Container& container, bool has_cover, const AVStream& video,
                       AVFormatContext& muxer) {
  erase_tags(muxer.metadata, stale_file_tags);
  for (AVStream* stream : std::span(muxer.streams, muxer.nb_streams)) erase_tags(stream->metadata, stale_stream_tags);
  if (setup.drops(Extra::tags)) av_dict_free(&muxer.metadata);
  if (setup.source.is_from("mov") && !tag_value(muxer.metadata, "xmp").empty()) {
    av_dict_set(&muxer.metadata, "xmp", nullptr, 0);
    setup.source.omissions->add(setup.source.name.string() +
                                ": leaving out its XMP, which FFmpeg cannot write; exiftool -tagsFromFile can copy it");
  }

  std::vector<std::string> unheld;
  if (container.is_mp4_family()) unheld = keys_outside(muxer.metadata, container.is("mov") ? quicktime_tags : mp4_tags);
  if (container.is("mpegts,mpeg,vob,svcd")) unheld = keys_outside(muxer.metadata, "");
  if (container.is("avi"))
    unheld = keys_outside(muxer.metadata,
                          "title,artist,album,date,comment,genre,copyright,language,track,timecode,software");
  if (container.is("mpegts,mpeg,vob,svcd,flv,asf") && !setup.drops(Extra::tags) &&
      !tag_value(video.metadata, "timecode").empty() && std::ranges::count(unheld, "timecode") == 0) {
    unheld.emplace_back("timecode");
  }
  if (unheld.empty()) return "";
  // MP4 has a second form of tags, with free keys but no cover.
  if (container.is("mp4,mov") && !has_cover) return "+use_metadata_tags";
  setup.source.omissions->add(fmt::format("{}: has no place for these tags, which .mkv would keep: {}",
                                          setup.name().string(), fmt::join(unheld, ", ")));
  return "";
}

// MP4's muxer builds its timecode track from this tag.
void carry_timecode(const SinkSetup& setup, AVFormatContext& muxer, AVStream& video) {
  const SourceInfo& source = setup.source;
  std::string text(tag_value(source.video->metadata, "timecode"));
  if (text.empty()) text = tag_value(source.container->metadata, "timecode");
  for (const AVStream* stream : std::span(source.container->streams, source.container->nb_streams)) {
    if (text.empty()) text = tag_value(stream->metadata, "timecode");
  }
  const auto skipped =
      static_cast<int>(av_rescale_q_rnd(source.window.skipped, microseconds, av_inv_q(source.frame_rate), AV_ROUND_UP));
  // The decoder reads the codec's own timecode, where encoders that have none write zeros.
  if (const std::string_view own = tag_value(setup.first.metadata, "timecode");
      text.empty() && !own.starts_with("00:00:00") && skipped == 0) {
    text = own;
  }
  if (text.empty()) return;

  std::array<char, AV_TIMECODE_STR_SIZE> moved{};
  const char* value = text.c_str();
  if (source.every > 1) {
    source.omissions->add(source.name.string() + ": leaving out its timecode, which --every would make untrue");
    value = nullptr;
  } else if (AVTimecode timecode{}; av_timecode_init_from_string(&timecode, source.frame_rate, value, nullptr) < 0) {
    return;
  } else if (skipped > 0) {
    value = av_timecode_make_string(&timecode, moved.data(), skipped);
  }
  av_dict_set(&video.metadata, "timecode", value, 0);
  if (!tag_value(muxer.metadata, "timecode").empty()) av_dict_set(&muxer.metadata, "timecode", value, 0);
}

void carry_chapters(const SinkSetup& setup, const Container& container, AVFormatContext& muxer) {
  const AVFormatContext& input = *setup.source.container;
  const TimeWindow& window = setup.source.window;
  for (const AVChapter* chapter : std::span(input.chapters, input.nb_chapters)) {
    const auto ticks = [&](std::int64_t time) { return rescale_time(time, microseconds, chapter->time_base); };
    if (chapter->start >= ticks(window.end) ||
        (chapter->start < ticks(window.begin) && chapter->end <= ticks(window.begin)))
      continue;
    if (!container.holds_chapters()) {
      throw UsageError(setup.name().string() +
                       ": this type of file cannot hold the input's chapters; use .mkv or .mp4, or --drop chapters");
    }
    auto* copy = static_cast<AVChapter*>(allocated(av_mallocz(sizeof(AVChapter))));
    *copy = {.id = chapter->id,
             .time_base = chapter->time_base,
             .start = std::max(chapter->start, ticks(window.begin)) - ticks(window.shift),
             .end = std::min(chapter->end, ticks(window.end)) - ticks(window.shift)};
    av_dict_copy(&copy->metadata, chapter->metadata, 0);
    if (av_dynarray_add_nofree(&muxer.chapters, reinterpret_cast<int*>(&muxer.nb_chapters), copy) < 0)
      throw std::bad_alloc();
  }
}

void carry_rotation(const SinkSetup& setup, const Container& container, AVStream& video) {
  std::array<std::int32_t, 9> matrix{};
  av_display_rotation_set(matrix.data(), 0);
  if (setup.source.video != nullptr) {
    stream_side_data(*setup.source.video, AV_PKT_DATA_DISPLAYMATRIX)
        .copy(reinterpret_cast<char*>(matrix.data()), sizeof matrix);
  } else {
    av_display_rotation_set(matrix.data(), 90.0 * setup.source.orientation.quarter_turns);
    if (setup.source.orientation.mirrored) {
      for (std::int32_t& entry : std::span(matrix).first(2)) entry = -entry;
    }
  }
  const bool is_turned = matrix[0] <= 0 || matrix[4] <= 0 || matrix[1] != 0 || matrix[3] != 0;
  if (!is_turned || setup.drops(Extra::rotation)) return;
  if (container.holds_only_pictures()) {
    setup.source.omissions->add(setup.name().string() +
                                ": has no rotation flag; the pictures stay as they were stored");
  } else if (!container.holds_rotation()) {
    throw UsageError(setup.name().string() +
                     ": this type of file cannot hold the input's rotation; use .mp4 or .mov, or --drop rotation");
  }
  set_stream_side_data(video, AV_PKT_DATA_DISPLAYMATRIX, {reinterpret_cast<const char*>(matrix.data()), sizeof matrix});
}

void carry_side_data(const SinkSetup& setup, AVStream& video) {
  const auto set = [&](AVPacketSideDataType type, std::string_view data) {
    if (!data.empty()) set_stream_side_data(video, type, data);
  };
  const HdrMetadata hdr = find_hdr_metadata(setup.source, setup.first);
  set(AV_PKT_DATA_MASTERING_DISPLAY_METADATA, hdr.mastering_display);
  set(AV_PKT_DATA_CONTENT_LIGHT_LEVEL, hdr.light_level);
  if (setup.source.video == nullptr)
    return set(AV_PKT_DATA_ICC_PROFILE, frame_side_data(setup.first, AV_FRAME_DATA_ICC_PROFILE));
  for (const AVPacketSideDataType type : lasting_side_data()) set(type, stream_side_data(*setup.source.video, type));
}

}  // namespace

void carry_track_metadata(const SinkSetup& track, const Container& container, AVStream& video) {
  erase_tags(video.metadata, stale_video_tags);
  carry_rotation(track, container, video);
  carry_side_data(track, video);
}

void carry_metadata(const SinkSetup& setup, const Container& container, const CarriedStreams& streams,
                    AVFormatContext& muxer, Dictionary& options) {
  AVStream& video = streams.video();
  carry_track_metadata(setup, container, video);
  std::string mp4_flags = stream_side_data(video, AV_PKT_DATA_ICC_PROFILE).empty() ? "" : "+write_colr+prefer_icc";
  if (setup.source.container != nullptr && !container.holds_only_pictures()) {
    av_dict_copy(&muxer.metadata, setup.source.container->metadata, 0);
    carry_timecode(setup, muxer, video);
    mp4_flags += carry_tags(setup, container, streams.has_cover(), video, muxer);
    if (!setup.drops(Extra::chapters)) carry_chapters(setup, container, muxer);
  }
  if (container.is_mp4_family() && !mp4_flags.empty()) options.set("movflags", mp4_flags);
}

}  // namespace undistort
