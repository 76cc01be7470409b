#pragma once

#include <cstdint>
#include <limits>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "config/corrector.h"
#include "pipeline/backend_start.h"
#include "pipeline/ffmpeg/frame_ring.h"
#include "pipeline/file_settings.h"
#include "pipeline/orientation.h"

namespace undistort {

// One step of an input, as it travels through the stages.
struct Picture {
  // Null if the step holds only packets. Times are in SourceInfo::time_base and rise strictly; the duration is above 0.
  FramePtr frame;
  std::int64_t number = 0;         // Its number as a file of a sequence.
  std::string still_file;          // The still that it was decoded from, for its metadata.
  std::vector<PacketPtr> packets;  // Of the other streams, read since the last step.
};

// The chosen part of an input, in microseconds on the input's clock. Pictures and packets arrive `shift` earlier.
struct TimeWindow {
  static constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();
  std::int64_t begin = std::numeric_limits<std::int64_t>::min();
  std::int64_t end = unbounded;
  std::int64_t skipped = 0;  // From the input's first frame to `begin`.
  std::int64_t shift = 0;
};

// What an input holds that its output does not, a line for each kind of thing. Any thread may use it.
class Omissions {
 public:
  // Logs the line as a warning, unless it has come before.
  void add(const std::string& line);
  std::vector<std::string> lines() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

enum class SourceKind : std::uint8_t { video, still, sequence };

// What an output needs to know of an input, beyond its frames. Complete once the first frame has been read.
struct SourceInfo {
  std::filesystem::path name;
  SourceKind kind = SourceKind::video;
  AVCodecID codec = AV_CODEC_ID_NONE;
  bool lossless = false;
  std::string_view decoder;  // Of the first frame: see decoder_name().
  AVRational time_base{1, 25};
  AVRational frame_rate{25, 1};  // Nominal, of the frames that are taken.
  AVRational pixel_aspect{0, 1};
  Orientation orientation;
  std::int64_t expected_frames = 0;  // An estimate; 0 if there is none.
  TimeWindow window;
  int every = 1;
  bool has_camera_settings = false;  // For each frame, within the video stream.
  // Null for stills. Reading changes them, so look at them only before the stages start.
  const AVFormatContext* container = nullptr;
  const AVStream* video = nullptr;
  // The source and its sinks both add to it.
  std::shared_ptr<Omissions> omissions = std::make_shared<Omissions>();

  FrameShape shape_of(const AVFrame& frame) const {
    return {size_of(frame), orientation.quarter_turns, orientation.mirrored};
  }
  bool is_from(const char* formats) const {
    return container != nullptr && container->iformat != nullptr && is_named(container->iformat->name, formats);
  }
};

// What is wrong with an input, a line for each of the first few places.
class DamageLog {
 public:
  void add(std::string line);
  // For a fault of the system, which another attempt may not meet.
  void add_read_failure(std::string line) { add(read_failure_ = std::move(line)); }
  const std::string& read_failure() const { return read_failure_; }
  bool empty() const { return lines_.empty(); }
  std::vector<std::string> lines(const std::filesystem::path& input) const;

 private:
  std::vector<std::string> lines_;
  std::string read_failure_;
  std::int64_t unlisted_ = 0;
};

// The capture stage. One thread at a time may use it.
class Source {
 public:
  virtual ~Source() = default;
  // Nothing at the end. Damage is logged and passed over; other failures throw Error.
  virtual std::optional<Picture> read() = 0;
  // The chosen frames that could not be decoded, once read() has reached the end.
  virtual std::int64_t lost_frames() const = 0;

  const SourceInfo& info() const { return info_; }
  const DamageLog& damage() const { return damage_; }

 protected:
  SourceInfo info_;
  DamageLog damage_;
};

// Throws UsageError.
void check_selection(const Selection& selection);
// Up to the first frame, since only a decoded one tells the true size and format. Throws if there is none.
std::vector<Picture> read_first_frame(Source& source, const Selection& selection);

// The rate that --rate names, if it is given. Throws UsageError.
std::optional<AVRational> requested_rate(const RunSettings& settings);

// The files behind an input: the one that has this very name, or else the members of a sequence.
std::vector<std::filesystem::path> source_files(const std::filesystem::path& input);

// All but the token must outlive the source.
struct SourceSetup {
  const std::filesystem::path& input;  // A video, a still, a sequence or "-".
  const FileSettings& settings;
  const FrameRing& ring;
  BackendStart& backend;  // Is told how long the job is.
  bool has_fast_sink;     // The output is known to take frames faster than one decoder gives them.
  std::stop_token stop;   // Ends a wait on a pipe.
};

std::unique_ptr<Source> open_source(const SourceSetup& setup);

}  // namespace undistort
