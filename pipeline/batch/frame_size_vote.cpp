#include "pipeline/batch/frame_size_vote.h"

#include <algorithm>

#include "pipeline/batch/own_process.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {

void FrameSizeVote::add(const std::filesystem::path& picture) {
  constexpr int enough_votes = 8;
  if (is_settled_) return;
  try {
    std::optional<Size> size = size_in_header(picture);
    if (!size) size = in_own_process([&] { return stored_size(picture); });
    if (!size) return;
    if (size == stated_) votes_.clear();
    votes_.push_back(*size);
    is_settled_ = size == stated_ || std::ranges::count(votes_, *size) == enough_votes;
  } catch (const Error&) {  // The picture fails in its turn.
  }
}

Size FrameSizeVote::winner() const {
  if (votes_.empty()) return stated_.value_or(Size{});
  return std::ranges::max(votes_, {}, [&](Size size) {
    return std::pair(std::ranges::count(votes_, size), std::int64_t{size.width} * size.height);
  });
}

}  // namespace undistort
