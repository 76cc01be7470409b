#pragma once

// All that differs between FFmpeg 5.1 and later versions. No other file tests a version.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

std::int64_t frame_duration(const AVFrame& frame);
void set_frame_duration(AVFrame& frame, std::int64_t duration);

// AV_FIELD_PROGRESSIVE, or AV_FIELD_TT or AV_FIELD_BB for the field that is shown first.
AVFieldOrder field_order(const AVFrame& frame);
void set_field_order(AVFrame& frame, AVFieldOrder order);

// Lets frame threads call get_buffer2 themselves.
void allow_threaded_callbacks(AVCodecContext& decoder);

// Makes a hardware decoder give its own surfaces, and not copies.
void expose_nvdec_surfaces(AVCodecContext& decoder);
// What NVDEC needs to say whether a picture was damaged. FFmpeg never asks it, and has no way to ask.
struct NvdecPicture {
  void* decoder;
  int index;
};
// Nothing unless FFmpeg's private record of the surface is as we know it. `cuda_context` is the decoder's.
std::optional<NvdecPicture> find_nvdec_picture(const AVFrame& surface, const void* cuda_context);

// Whether the decoder says that it met lossless coding, as those of VP9, WebP and JPEG 2000 do.
bool is_marked_lossless(const AVCodecContext& decoder, const AVFrame& frame);

// Both are empty if the encoder takes any.
std::vector<AVPixelFormat> encoder_pixel_formats(const AVCodec& encoder);
std::vector<AVRational> encoder_frame_rates(const AVCodec& encoder);

// Empty if there is none.
std::string_view stream_side_data(const AVStream& stream, AVPacketSideDataType type);
// Call it after the stream's parameters are set.
void set_stream_side_data(AVStream& stream, AVPacketSideDataType type, std::string_view data);
// For a stream whose parameters were copied from `from`.
void copy_stream_side_data(const AVStream& from, AVStream& to);
// The side data of a video stream that stays true after a warp, apart from rotation and HDR10.
std::span<const AVPacketSideDataType> lasting_side_data();
// The rows and columns that the container hides: top, bottom, left, right.
std::array<std::uint32_t, 4> container_cropping(const AVStream& stream);

// Hands HDR10 metadata to an encoder that is yet to be opened, where encoders take it that way.
void offer_hdr_metadata(AVCodecContext& encoder, const AVFrame& frame);
// Removes side data that describes the source's coding or geometry, or that we write ourselves.
void remove_stale_side_data(AVFrame& frame);

// Whether the PFM decoder and encoder know that the bottom row comes first.
bool pfm_codec_orders_rows();
// Whether FFmpeg's own JPEG 2000 encoder is known to be right for samples of over 8 bits.
bool jpeg2000_encoder_keeps_depth();

bool matroska_holds_rotation();
// Matroska stores Opus later by its pre-skip. Whether the muxer sees to that.
bool matroska_adds_codec_delay();

}  // namespace undistort
