#pragma once

#include <set>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "warp/size.h"

namespace undistort::test {

// Splits at spaces, or at the given separator, and drops empty pieces.
std::vector<std::string> split(std::string_view text, char separator = ' ');

// A folder in which ffmpeg, ffprobe and exiftool make inputs and judge outputs. Arguments are split at spaces.
class MediaFolder : public TempDir {
 public:
  static constexpr Size clip_size{160, 120};
  // Inputs for ffmpeg: ten frames of clip_size at 25 fps, and a tone as long.
  static inline const std::string bars = "-f lavfi -i testsrc2=s=160x120:r=25:d=0.4 ";
  static inline const std::string tone = "-f lavfi -i sine=440:r=48000:d=0.4 ";

  // These return standard output, and throw if the tool fails.
  std::string tool(const std::string& command) const;
  std::string ffmpeg(const std::string& arguments) const { return tool("ffmpeg -nostdin -v error -y " + arguments); }
  // The values of ffprobe's entries, such as "stream=codec_name,pix_fmt", separated by spaces.
  std::string probe(const std::string& file, const std::string& entries, const std::string& streams = "") const;
  // Every stored picture, one after another: in this pixel format, or else their own.
  std::string pixels(const std::string& file, const std::string& format = "") const;
  // The worst frame's PSNR of luma, or of all channels in RGB. Infinite if the pictures are the same.
  double worst_psnr(const std::string& file, const std::string& reference) const;

  // Writes a ROS calibration with a centred principal point and a focal length of 0.8 widths.
  std::filesystem::path write_lens(const std::string& name, double k1, Size size = clip_size) const;
  // Replaces the first place in a file that holds `old`, or as many bytes `offset` after its start.
  void patch(const std::string& file, std::string_view old, std::string_view replacement, std::size_t offset = 0) const;
  std::set<std::string> names() const;
};

}  // namespace undistort::test
