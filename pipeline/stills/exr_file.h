#pragma once

// FFmpeg's own codec knows a few channels by name, and drops all others and the attributes without a word.

#include "pipeline/stills/still_codec.h"
#include "pipeline/stills/still_metadata.h"

namespace undistort {

// Fills in the frame, the complaint and `lossless` of a still that has its content. The frame gets R, G and B, or else
// up to three channels of any name, and alpha. Throws Error for a valid file that no frame could hold.
void read_exr(const std::filesystem::path& path, const FrameRing& ring, DecodedStill& still);

// Names the channels and attributes of an EXR file that an output of this codec does not get, unless they are dropped.
void add_exr_losses(std::string_view source_file, AVCodecID output, const EncodeSettings& settings, TagLosses& losses);

// The file for a frame of floats, coded as FFmpeg's open `encoder` is set to. If `source_file` is an EXR file, the
// result has its channels' names and types, and its attributes. Throws UsageError if the frame lacks some of its
// channels.
std::string encode_exr(const AVFrame& frame, AVCodecContext& encoder, std::string_view source_file,
                       const EncodeSettings& settings, const std::filesystem::path& name);

}  // namespace undistort
