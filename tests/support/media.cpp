#include "tests/support/media.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "tests/support/process.h"

namespace undistort::test {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(text)};
  for (std::string piece; std::getline(stream, piece, separator);) {
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

std::string MediaFolder::tool(const std::string& command) const {
  const Outcome outcome = Process(split(command), "", path()).wait();
  if (outcome.exit_code != 0) throw std::runtime_error(command + ": " + outcome.err);
  return outcome.out;
}

std::string MediaFolder::probe(const std::string& file, const std::string& entries, const std::string& streams) const {
  const std::string values =
      tool(fmt::format("ffprobe -v error -count_frames -of default=nw=1:nk=1 {} -show_entries {} {}",
                       streams.empty() ? "" : "-select_streams " + streams, entries, file));
  return fmt::format("{}", fmt::join(split(values, '\n'), " "));
}

std::string MediaFolder::pixels(const std::string& file, const std::string& format) const {
  return ffmpeg("-noautorotate -i " + file + " -map 0:V -fps_mode passthrough -f rawvideo " +
                (format.empty() ? "" : "-pix_fmt " + format) + " -");
}

double MediaFolder::worst_psnr(const std::string& file, const std::string& reference) const {
  const std::string log =
      ffmpeg(fmt::format("-noautorotate -i {} -noautorotate -i {} -lavfi "
                         "[0:V]settb=1,setpts=N[a];[1:V]settb=1,setpts=N[b];[a][b]psnr=f=- -an -f null -",
                         file, reference));
  const std::string key = log.find("psnr_y:") != log.npos ? "psnr_y:" : "psnr_avg:";
  std::vector<double> values;
  for (std::size_t at = log.find(key); at != log.npos; at = log.find(key, at + 1))
    values.push_back(std::atof(&log[at + key.size()]));
  return values.empty() ? NAN : std::ranges::min(values);
}

std::filesystem::path MediaFolder::write_lens(const std::string& name, double k1, Size size) const {
  return write(name, fmt::format("image_width: {0}\nimage_height: {1}\n"
                                 "camera_matrix: {{rows: 3, cols: 3, data: [{2}, 0, {3}, 0, {2}, {4}, 0, 0, 1]}}\n"
                                 "distortion_model: plumb_bob\n"
                                 "distortion_coefficients: {{rows: 1, cols: 5, data: [{5}, 0, 0, 0, 0]}}\n",
                                 size.width, size.height, 0.8 * size.width, (size.width - 1) / 2.0,
                                 (size.height - 1) / 2.0, k1));
}

void MediaFolder::patch(const std::string& file, std::string_view old, std::string_view replacement,
                        std::size_t offset) const {
  std::string content = file_content(path() / file);
  const std::size_t at = content.find(old);
  if (at == content.npos) throw std::runtime_error(file + " does not hold " + std::string(old));
  write(file, content.replace(at + offset, replacement.size(), replacement));
}

std::set<std::string> MediaFolder::names() const {
  std::set<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(path())) found.insert(entry.path().filename());
  return found;
}

}  // namespace undistort::test
