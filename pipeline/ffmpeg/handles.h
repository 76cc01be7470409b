#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
}

#include <filesystem>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "warp/size.h"

namespace undistort {

// An owner for an object that FFmpeg frees through a pointer to its pointer.
template <auto release>
struct Release {
  template <class Object>
  void operator()(Object* object) const noexcept {
    release(&object);
  }
};

using FramePtr = std::unique_ptr<AVFrame, Release<av_frame_free>>;
using PacketPtr = std::unique_ptr<AVPacket, Release<av_packet_free>>;
using CodecPtr = std::unique_ptr<AVCodecContext, Release<avcodec_free_context>>;
using BufferPtr = std::unique_ptr<AVBufferRef, Release<av_buffer_unref>>;
using ParametersPtr = std::unique_ptr<AVCodecParameters, Release<avcodec_parameters_free>>;

template <class Object>
Object* allocated(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

inline FramePtr new_frame() { return FramePtr(allocated(av_frame_alloc())); }
inline PacketPtr new_packet() { return PacketPtr(allocated(av_packet_alloc())); }
inline PacketPtr clone_packet(const AVPacket& packet) { return PacketPtr(allocated(av_packet_clone(&packet))); }
inline FramePtr clone_frame(const AVFrame& frame) { return FramePtr(allocated(av_frame_clone(&frame))); }
inline ParametersPtr new_parameters() { return ParametersPtr(allocated(avcodec_parameters_alloc())); }
inline CodecPtr new_codec(const AVCodec* codec) { return CodecPtr(allocated(avcodec_alloc_context3(codec))); }

inline Size size_of(const AVFrame& frame) { return {frame.width, frame.height}; }
inline AVPixelFormat pixel_format_of(const AVFrame& frame) { return static_cast<AVPixelFormat>(frame.format); }
// A frame in device memory has its plain pixel format, so that all reasoning about formats holds for it, and this flag.
inline constexpr int device_frame_flag = 1 << 30;
inline bool is_on_device(const AVFrame& frame) { return (frame.flags & device_frame_flag) != 0; }
inline void set_on_device(AVFrame& frame, bool on_device) {
  frame.flags = (frame.flags & ~device_frame_flag) | (on_device ? device_frame_flag : 0);
}

inline std::string_view bytes_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Empty if there is none.
inline std::string_view frame_side_data(const AVFrame& frame, AVFrameSideDataType type) {
  const AVFrameSideData* found = av_frame_get_side_data(&frame, type);
  return found != nullptr ? bytes_of(found->data, found->size) : std::string_view();
}

inline bool is_cover(const AVStream& stream) { return (stream.disposition & AV_DISPOSITION_ATTACHED_PIC) != 0; }

// A tag's value, or "".
inline std::string_view tag_value(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* entry = av_dict_get(tags, key, nullptr, 0);
  return entry != nullptr ? entry->value : "";
}

// All of a dictionary's keys and values.
std::vector<std::pair<std::string, std::string>> tag_list(const AVDictionary* tags);

// Options for a call that removes those it has used.
class Dictionary {
 public:
  Dictionary() = default;
  ~Dictionary() { av_dict_free(&entries_); }
  Dictionary(const Dictionary&) = delete;
  Dictionary& operator=(const Dictionary&) = delete;

  void set(const std::string& key, const std::string& value) {
    av_dict_set(&entries_, key.c_str(), value.c_str(), AV_DICT_MATCH_CASE);
  }
  // Adds "key=value key=value".
  void parse(const char* pairs) { av_dict_parse_string(&entries_, pairs, "=", " ", 0); }
  std::string_view value(const std::string& key) const { return tag_value(entries_, key.c_str()); }
  AVDictionary** address() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

// Whether one of a format's comma-separated names is among `names`, which are written the same way.
bool is_named(const char* format, const char* names);

// What FFmpeg is told that a file is called. It sees only the extension, so a name is never a URL or a pattern to it.
std::string stand_in_name(const std::filesystem::path& file);

// Whether a codec has no lossy mode.
bool is_always_lossless(AVCodecID codec);

// Why a call on this thread returned `code`: the error that FFmpeg logged during it, if any, or the code's text.
std::string failure_reason(int code);
// Returns a result that is not negative. Otherwise throws Error, "FILE: cannot ACTION: reason".
int check(int result, const std::filesystem::path& file, std::string_view action);

}  // namespace undistort
