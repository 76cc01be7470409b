#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/engine_settings.h"
#include "config/geometry_settings.h"
#include "warp/image.h"

namespace undistort {

class Backend;
// Stands in for the choice of a backend.
using BackendFactory = std::function<std::unique_ptr<Backend>(const EngineSettings&)>;

// `automatic` decodes on the GPU whatever it decodes exactly; `hardware` fails rather than fall back.
enum class DecoderChoice : std::uint8_t { automatic, hardware, software };

// What may be left out of an output on request.
enum class Extra : std::uint8_t { audio, subtitles, data, attachments, chapters, rotation, tags, other_video };

// As --drop spells them.
inline constexpr std::array<std::string_view, 8> extra_names = {"audio",    "subtitles", "data", "attachments",
                                                                "chapters", "rotation",  "tags", "other-video"};
inline std::string_view extra_name(Extra extra) { return extra_names[static_cast<std::size_t>(extra)]; }

// How pictures are coded. Names are FFmpeg's; an empty one follows the input.
struct EncodeSettings {
  std::string codec;
  std::map<std::string, std::string> codec_options;
  std::string pixel_format;
  std::set<Extra> drop;
};

// What every kind of run has.
struct RunSettings {
  GeometrySettings geometry;
  EngineSettings engine;
  DecoderChoice decoder = DecoderChoice::automatic;
  EncodeSettings encode;
  std::string rate;             // Frames a second of an input that has no times: "30", "29.97" or "30000/1001".
  std::filesystem::path stats;  // If set, receives the run's figures as JSON.
  bool overwrite = false;
  std::vector<std::filesystem::path> other_inputs;  // Further files that no output may replace.
  // The one video track to correct, counted from 0. Otherwise the main one is, with any others that the lens fits.
  std::optional<int> track;
  std::optional<ColorMatrix> matrix;  // Of YUV video that does not state its own; otherwise BT.601.
};

// The engine's settings as --decoder leaves them. Throws UsageError if the two disagree.
EngineSettings engine_settings(const RunSettings& settings);

// Throws UsageError if an option has a time that is out of range, or no number.
void check_seconds(std::optional<double> seconds, const char* option, double least);

}  // namespace undistort
