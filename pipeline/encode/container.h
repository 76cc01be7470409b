#pragma once

#include <vector>

#include "pipeline/capture/source.h"

namespace undistort {

struct FreeMuxer {
  void operator()(AVFormatContext* muxer) const noexcept { avformat_free_context(muxer); }
};
using MuxerPtr = std::unique_ptr<AVFormatContext, FreeMuxer>;

// How an output reaches its readers.
enum class Delivery : std::uint8_t {
  file,       // Once it is complete.
  recording,  // As far as it has been written, whenever that ends.
  stream,     // Frame by frame.
};

// A type of video file, and what it can hold.
class Container {
 public:
  // By the output's extension. A pipe without one is YUV4MPEG, and an unknown one that the input shares is the input's
  // type. Throws UsageError otherwise.
  Container(const std::filesystem::path& output, bool is_stream, const SourceInfo& source);
  // For a live output.
  Container(const AVOutputFormat& format, const SourceInfo& source, Delivery delivery)
      : format_(&format), frame_rate_(source.frame_rate), delivery_(delivery) {}

  Delivery delivery() const { return delivery_; }
  bool is_live() const { return delivery_ != Delivery::file; }
  const AVOutputFormat& format() const { return *format_; }
  // `names` are FFmpeg's, separated by commas.
  bool is(const char* names) const { return is_named(format_->name, names); }
  bool is_mp4_family() const { return is("mp4,mov,ipod,3gp,3g2,psp,ismv,f4v"); }
  // Choosing such a type asks for the pictures alone.
  bool holds_only_pictures() const;
  bool has_fixed_rate() const;
  bool holds_rotation() const;
  bool holds_chapters() const;
  // A transport stream of 192-byte packets, as on Blu-ray discs and AVCHD cameras.
  bool is_blu_ray() const { return is_blu_ray_; }
  // Empty if it holds any.
  std::vector<AVPixelFormat> uncompressed_formats() const;

  bool holds_video(AVCodecID codec) const;
  // Whether it takes this stream beside that video, as a trial header shows.
  bool holds(const AVCodecParameters& stream, const AVCodecParameters& video) const;
  // Whether it refuses this video only for its frame rate.
  bool objects_to_rate(const AVCodecParameters& video) const;

  MuxerPtr new_muxer() const;
  // Adds a stream with a copy of these parameters, less a codec tag that means nothing here.
  AVStream& add_stream(AVFormatContext& muxer, const AVCodecParameters& parameters) const;

 private:
  const AVOutputFormat* format_;
  std::string stand_in_;
  AVRational frame_rate_;
  bool is_blu_ray_ = false;
  Delivery delivery_ = Delivery::file;
};

}  // namespace undistort
