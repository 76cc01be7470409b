#pragma once

#include "config/corrector.h"
#include "pipeline/capture/source.h"
#include "pipeline/encode/picture_format.h"
#include "pipeline/output_file.h"
#include "warp/gpu.h"

namespace undistort {

class OtherTrack;

// All that an output is opened from. The source and the settings outlive the sink; the rest need not.
struct SinkSetup {
  const std::filesystem::path& path;
  const RunSettings& settings;
  const OutputRules& rules;
  const SourceInfo& source;
  const AVFrame& first;  // The source's first frame.
  Size output_size;
  AVRational pixel_aspect;  // Of the output.
  std::optional<double> focal_ratio;
  Gpu* gpu;                     // Null on the CPU. It outlives the sink.
  std::stop_token stop;         // Ends a wait on a pipe.
  bool is_one_of_many = false;  // In a batch: its name is no pattern, and the GPU's codecs have started.
  // Opens another video stream of the source, which then outlives the sink. Throws Error if it cannot be corrected.
  std::function<OtherTrack&(const AVStream&)> open_other_track{};

  // The output, for messages.
  std::filesystem::path name() const;
  bool drops(Extra extra) const { return settings.encode.drop.contains(extra); }
};

// The encode stage. Destroying it before commit() or keep_partial() removes all that it wrote.
class Sink {
 public:
  virtual ~Sink() = default;

  // What write() needs a frame made from this one to be. Another thread may call it while write() runs.
  virtual PictureFormat format_for(const AVFrame& source) const = 0;
  // For the statistics: FFmpeg's name, "nvjpeg", "libjpeg-turbo" or "none".
  virtual std::string encoder_name() const = 0;
  virtual void write(Picture picture) = 0;
  // Completes the content, under its working name.
  virtual void finish() = 0;

  virtual void commit() = 0;
  // Returns where the content stays, or an empty path if it went to no file.
  virtual std::filesystem::path keep_partial() = 0;
};

inline bool is_null_output(const std::filesystem::path& path) { return path == "null"; }
// False for "-", "null", devices and named pipes, which get no camera files.
bool is_file_output(const std::filesystem::path& path);

// The outputs of one run, no two of which may be the same file.
class OutputClaims {
 public:
  // Passes over an empty path. Throws UsageError.
  void claim(const std::filesystem::path& path);

 private:
  std::set<std::filesystem::path> claimed_;
};

// Whether frames would go nowhere, or to an encoder on the GPU.
bool is_fast_sink(const std::filesystem::path& path, const EncodeSettings& settings);

// Picks by the name: "null", a still, a sequence, or a video. Throws UsageError if it could not hold the input.
std::unique_ptr<Sink> open_sink(const SinkSetup& setup);

// Says which colour matrix is assumed, where that decides the colours of an output in this format.
void note_assumed_matrix(const SinkSetup& setup, const PictureFormat& format);

}  // namespace undistort
