#include "pipeline/calibrate/capture/survey.h"

#include <spdlog/fmt/fmt.h>

#include "config/log.h"
#include "warp/error.h"

namespace undistort {

Survey::Mode& Survey::mode_of(const std::vector<NamedPicture>& pictures) {
  const cv::Mat& first = pictures.front().gray;
  const cv::Mat& last = pictures.back().gray;
  const std::string sizes =
      to_string(size_of(first)) + (first.size() == last.size() ? "" : " and " + to_string(size_of(last)));
  if (const auto known = std::ranges::find(modes_, sizes, &Mode::sizes); known != modes_.end()) return *known;
  Mode& mode = modes_.emplace_back(Mode{sizes, no_footage_});
  if (pictures.size() < no_footage_.size() && first.cols % 2 != 0)
    mode.objection = pictures[0].input + ": has an odd width, and so is not a pair side by side";
  if (share_file_ && first.size() != last.size())
    mode.objection = "the two cameras differ in size, so each needs an -o of its own";
  return mode;
}

void Survey::add(std::vector<NamedPicture> pictures, bool are_stills) {
  Mode& mode = mode_of(pictures);
  for (const NamedPicture& picture : pictures) {
    if (std::ranges::count(mode.inputs, picture.input) == 0) mode.inputs.push_back(picture.input);
  }
  const std::int64_t moment = mode.footage[0].searched;
  for (Footage& footage : mode.footage) ++footage.searched;
  if (!mode.objection.empty()) {
    if (are_stills) return;
    throw UsageError(mode.objection);
  }
  if (pictures.size() < mode.footage.size()) {
    const auto [input, name, both] = pictures[0];
    pictures = {{input, name, both.colRange(0, both.cols / 2).clone()},
                {input, name, both.colRange(both.cols / 2, both.cols).clone()}};
  }
  for (std::size_t camera = 0; camera < pictures.size(); ++camera) {
    Footage* footage = &mode.footage[camera];
    footage->size = size_of(pictures[camera].gray);
    const cv::Mat small = Reduced(pictures[camera].gray, 160).gray;
    footage->brightest = footage->brightest.empty() ? small.clone() : cv::max(footage->brightest, small);

    if (searches_.full()) take_result();
    searches_.start([this, footage, picture = pictures[camera], are_stills, moment] {
      std::optional<Sighting> found = finder_.find(picture.gray, are_stills);
      if (found) std::tie(found->name, found->moment) = std::pair(picture.name, moment);
      return std::pair(footage, std::move(found));
    });
  }
}

void Survey::take_result() {
  auto [footage, found] = searches_.take();
  if (!found) return;
  footage->sightings.push_back(std::move(*found));
  has_found_board_ = true;
}

std::int64_t Survey::votes_for(const Mode& mode) const {
  std::int64_t votes = 0;
  for (const Footage& footage : mode.footage)
    votes += has_found_board_ ? std::ssize(footage.sightings) : footage.searched;
  return votes;
}

const Survey::Mode& Survey::usual_mode() {
  while (!searches_.empty()) take_result();
  return *std::ranges::max_element(modes_, {}, std::bind_front(&Survey::votes_for, this));
}

const std::vector<Footage>& Survey::footage() { return modes_.empty() ? no_footage_ : usual_mode().footage; }

std::vector<std::string> Survey::leave_out_odd_sizes() {
  if (modes_.empty()) return {};
  const Mode& usual = usual_mode();
  if (!usual.objection.empty()) throw UsageError(usual.objection);
  std::int64_t against = 0;
  for (const Mode& mode : modes_) {
    if (&mode == &usual) continue;
    against += votes_for(mode);
    if (against < votes_for(usual)) continue;
    throw UsageError(fmt::format(
        "{}: is {}, but {} is {}, and most pictures have no one size; give those of one camera, in one mode",
        mode.inputs[0], mode.sizes, usual.inputs[0], usual.sizes));
  }
  std::vector<std::string> left_out;
  for (const Mode& mode : modes_) {
    if (&mode == &usual) continue;
    for (const std::string& input : mode.inputs) {
      logger().warn("{}: left out at {}, since most views are {}", input, mode.sizes, usual.sizes);
      left_out.push_back(input);
    }
  }
  return left_out;
}

}  // namespace undistort
