#include "pipeline/calibrate/capture/survey.h"

#include <spdlog/fmt/fmt.h>

#include "warp/error.h"

namespace undistort {

void Survey::add(const std::vector<std::string>& names, std::vector<cv::Mat> pictures, bool is_thorough) {
  if (pictures.size() < footage_.size()) {
    const cv::Mat both = pictures[0];
    if (both.cols % 2 != 0) throw UsageError(names[0] + ": has an odd width, and so is not a pair side by side");
    pictures = {both.colRange(0, both.cols / 2).clone(), both.colRange(both.cols / 2, both.cols).clone()};
  }
  if (share_file_ && footage_[0].searched == 0 && pictures.front().size() != pictures.back().size()) {
    throw UsageError("the two cameras differ in size, so each needs an -o of its own");
  }
  for (std::size_t camera = 0; camera < footage_.size(); ++camera) {
    Footage& footage = footage_[camera];
    const cv::Mat& gray = pictures[camera];
    const std::string& name = names[std::min(camera, names.size() - 1)];
    if (footage.searched == 0) footage.size = size_of(gray);
    if (footage.size != size_of(gray)) {
      throw UsageError(
          fmt::format("{}: is {}, but the pictures before it are {}; all must be of one camera, in one mode", name,
                      to_string(size_of(gray)), to_string(footage.size)));
    }
    const cv::Mat small = Reduced(gray, 160).gray;
    footage.brightest = footage.brightest.empty() ? small.clone() : cv::max(footage.brightest, small);

    if (searches_.full()) take_result();
    searches_.start([this, camera, gray, name, is_thorough, moment = footage.searched++] {
      std::optional<Sighting> found = finder_.find(gray, is_thorough);
      if (found) std::tie(found->name, found->moment) = std::pair(name, moment);
      return std::pair(camera, std::move(found));
    });
  }
}

void Survey::take_result() {
  auto [camera, found] = searches_.take();
  if (found) footage_[camera].sightings.push_back(std::move(*found));
}

const std::vector<Footage>& Survey::footage() {
  while (!searches_.empty()) take_result();
  return footage_;
}

}  // namespace undistort
