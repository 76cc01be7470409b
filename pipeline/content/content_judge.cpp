#include "pipeline/content/content_judge.h"

#include <spdlog/fmt/fmt.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>

#include "config/log.h"
#include "pipeline/capture/media_kind.h"
#include "pipeline/capture/source.h"
#include "pipeline/content/content_guess.h"
#include "pipeline/ffmpeg/convert.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/stills/netpbm_levels.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {
namespace {

// Content::automatic for a frame that is not one to judge: it is in colour, or the GPU has decoded it.
std::optional<Content> guess_frame(const AVFrame& frame, Content by_name) {
  const AVPixelFormat format = pixel_format_of(frame);
  if (format == AV_PIX_FMT_PAL8) return guess_content(view_of(frame), by_name);
  const PixelLayout* layout = native_layout(working_format(format));
  if (layout == nullptr || layout->component_count != 1) return Content::automatic;
  const FrameRing ring;
  const FramePtr working = FormatConverter(ring).to_working_format(clone_frame(frame));
  const FrameView view = view_of(*working);
  return view.memory == Memory::host ? guess_content(view, by_name) : Content::automatic;
}

std::optional<std::string> tiff_format_to_judge(const std::filesystem::path& path) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  // Whatever is wrong with the file is reported when it is decoded.
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), ignore, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, nullptr);
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFOpenExt(path.c_str(), "rmD", options.get()), TIFFClose);
  if (!tiff) return "damaged";  // Its neighbours in a sequence may not be.
  const auto field = [&](ttag_t tag) {
    std::uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff.get(), tag, &value);
    return value;
  };
  if (field(TIFFTAG_SAMPLESPERPIXEL) != 1 || field(TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) return std::nullopt;
  return fmt::format("tiff {} {} {}", field(TIFFTAG_BITSPERSAMPLE), field(TIFFTAG_SAMPLEFORMAT),
                     field(TIFFTAG_PHOTOMETRIC));
}

Interpolation filter_so_far(Sampling sampling) {
  if (sampling.content == Content::automatic) sampling.content = Content::labels;
  return sampling.filter();
}

}  // namespace

bool needs_content_guess(const Sampling& sampling, const Corrector& corrector) {
  return sampling.content == Content::automatic &&
         (sampling.interpolation == Interpolation::automatic || corrector.turns_axis());
}

Sampling with_guessed_content(Sampling sampling, std::optional<Content> guess, const Corrector& corrector,
                              const std::string& subject) {
  if (guess == Content::depth && corrector.turns_axis()) {
    throw UsageError(subject +
                     ": looks like depth, which changes when the view is turned; give --content depth to measure it "
                     "along the new axis, --content labels to keep the values, or --content picture");
  }
  sampling.content = guess == Content::automatic ? Content::picture : guess.value_or(Content::labels);
  if (guess == Content::automatic || sampling.interpolation != Interpolation::automatic) return sampling;
  const char* verdict = !guess                     ? "is blank, so its values are not blended"
                        : guess == Content::depth  ? "taken for depth, so its values are not blended"
                        : guess == Content::labels ? "taken for labels, so its values are not blended"
                                                   : "taken for a picture, so its values are blended";
  logger().info("{}: {}; --content overrides this", subject, verdict);
  return sampling;
}

std::optional<std::string> format_to_judge(const std::filesystem::path& still) {
  if (media_kind_of_name(still) == MediaKind::jpeg) return std::nullopt;
  std::string start(512, '\0');
  std::ifstream(still, std::ios::binary).read(start.data(), std::ssize(start));
  if (start.starts_with("\x89PNG")) {
    constexpr char gray = 0;
    constexpr char palette = 3;
    // Writers give a palette as few bits as its colours need.
    if (start[25] == palette) return "png palette";
    return start[25] == gray ? std::optional(fmt::format("png gray {}", int{start[24]})) : std::nullopt;
  }
  if (start.starts_with("II") || start.starts_with("MM")) return tiff_format_to_judge(still);
  if (start.starts_with("BM")) return start[28] <= 8 ? std::optional<std::string>("bmp") : std::nullopt;
  // JPEG, WebP, colour Netpbm, and HEIC or AVIF.
  const auto begins = [&](const char* mark) { return start.starts_with(mark); };
  if (std::ranges::any_of(std::array{"\xFF\xD8\xFF\xE0", "\xFF\xD8\xFF\xE1", "RIFF", "P3", "P6", "PF"}, begins) ||
      start.substr(4, 4) == "ftyp") {
    return std::nullopt;
  }
  if (const std::optional<NetpbmHeader> header = read_netpbm_header(start)) {
    return fmt::format("{} {}", start.substr(0, 2), header->maxval > UINT8_MAX ? 16 : 8);
  }
  return still.extension().string();
}

std::optional<Content> guess_stills(std::span<const std::filesystem::path> stills) {
  constexpr int enough_votes = 2;
  const FrameRing ring;
  std::map<Content, int> votes;
  bool has_blank = false;
  // Ever longer steps reach past a blank beginning of any length.
  for (std::size_t index = 0; index < stills.size(); index += 1 + index / 2) {
    try {
      const DecodedStill still = decode_still(stills[index], ring, {}, Levels::as_stored);
      if (!still.frame) continue;
      const std::optional<Content> guess = guess_frame(*still.frame, content_by_name(stills[index]));
      has_blank |= !guess;
      if (guess && ++votes[*guess] == enough_votes) return guess;
    } catch (const Error&) {  // The file fails in its turn.
    }
  }
  // In a tie, the guess that blends nothing does less harm.
  for (const Content content : {Content::depth, Content::labels, Content::picture}) {
    if (votes.contains(content)) return content;
  }
  return has_blank ? std::nullopt : std::optional(Content::automatic);
}

Sampling sampling_for_stills(const std::filesystem::path& input, const Sampling& sampling, const Corrector& corrector) {
  if (!needs_content_guess(sampling, corrector)) return sampling;
  const std::vector<std::filesystem::path> files = source_files(input);
  if (files.empty() || !std::filesystem::is_regular_file(files.front()) || !is_still_file(files.front()))
    return sampling;
  const std::optional<Content> guess = format_to_judge(files.front()) ? guess_stills(files) : Content::automatic;
  return with_guessed_content(sampling, guess, corrector, input.string());
}

ContentJudge::ContentJudge(const Sampling& sampling, Corrector corrector, std::filesystem::path name)
    : corrector_(std::move(corrector)), name_(std::move(name)), sampling_(sampling) {
  // Standard input and URLs lie in no folder, least of all the working one.
  if (std::error_code absent; std::filesystem::exists(name_, absent)) by_name_ = content_by_name(name_);
}

Interpolation ContentJudge::filter_for(const AVFrame& frame) {
  const std::lock_guard lock(mutex_);
  if (sampling_.content == Content::depth && frame.format == AV_PIX_FMT_PAL8 && corrector_.turns_axis()) {
    throw UsageError(name_.string() +
                     ": has a palette, which cannot hold depth along a new axis; give --content labels");
  }
  if (needs_content_guess(sampling_, corrector_)) {
    const std::optional<Content> guess = guess_frame(frame, by_name_);
    if (guess) sampling_ = with_guessed_content(sampling_, guess, corrector_, name_.string());
  }
  return filter_so_far(sampling_);
}

Interpolation ContentJudge::filter() const {
  const std::lock_guard lock(mutex_);
  return filter_so_far(sampling_);
}

}  // namespace undistort
