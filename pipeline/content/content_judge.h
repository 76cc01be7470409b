#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "config/corrector.h"
#include "pipeline/ffmpeg/handles.h"
#include "warp/sampling.h"

// Settles Content::automatic, once for a whole set of stills or a whole stream, so that all of it is drawn alike.

namespace undistort {

// Whether the content is left open, and a guess at it could change anything.
bool needs_content_guess(const Sampling& sampling, const Corrector& corrector);

// Puts a guess into the sampling, and logs it. Depth in a turned view gets new values, which no guess justifies, so
// that throws UsageError, naming --content. Nothing stands for frames that are all blank.
Sampling with_guessed_content(Sampling sampling, std::optional<Content> guess, const Corrector& corrector,
                              const std::string& subject);

// Text that tells stills of different pixel formats apart, as far as the start of a PNG, TIFF, BMP or Netpbm file does.
// Nothing for a file that is sure to be a picture: one in colour, or coded with loss.
std::optional<std::string> format_to_judge(const std::filesystem::path& still);

// Decodes a few of these stills, always the same ones, and gives what most of them are. Files that are added at the end
// do not change which. Content::automatic if they are in colour or cannot be read, and nothing if they are blank.
std::optional<Content> guess_stills(std::span<const std::filesystem::path> stills);

// The sampling for one still or a numbered sequence, with its content settled. For any other input, it is unchanged.
Sampling sampling_for_stills(const std::filesystem::path& input, const Sampling& sampling, const Corrector& corrector);

// Judges a video or a live source by its first frame that is not blank. Any thread may call it.
class ContentJudge {
 public:
  ContentJudge(const Sampling& sampling, Corrector corrector, std::filesystem::path name);

  // Looks at the frame if there is no verdict yet, and gives its filter. Throws UsageError.
  Interpolation filter_for(const AVFrame& frame);
  // For the frames that it has seen. Until there is a verdict they are blank, and copying suits whatever they hold.
  Interpolation filter() const;

 private:
  const Corrector corrector_;
  const std::filesystem::path name_;
  Content by_name_ = Content::automatic;
  mutable std::mutex mutex_;
  Sampling sampling_;
};

}  // namespace undistort
