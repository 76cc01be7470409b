#include "pipeline/live/output/reader_backlog.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace undistort {
namespace {

// Seconds that a frame may stay unread. A reader at half speed is at worst twice that behind.
constexpr double prompt_reading = 0.3;
constexpr double longest_asking_pause = 2;
// Some systems reopen their window only by whole segments.
constexpr std::int64_t segment_bytes = 1500;
constexpr int steady_windows = 3;

}  // namespace

void ReaderBacklog::note_frame(const TcpProgress& after_writing, double now) {
  unread_.push_back({after_writing.written, now});
}

std::int64_t ReaderBacklog::read_elsewhere(const TcpProgress& progress) {
  const std::int64_t acknowledged = progress.written - progress.on_the_way;
  const std::int64_t arrived = acknowledged - std::exchange(acknowledged_, acknowledged);
  const std::int64_t shrinkage = std::exchange(last_window_, progress.peer_window) - progress.peer_window;
  // The window also changes with the buffer's size. So it counts for no more than has arrived, and one that stays the
  // same while data arrives has no backlog behind it.
  buffered_ = std::max<std::int64_t>(0, buffered_ + std::min(shrinkage, arrived));
  if (arrived > 0) {
    last_acknowledged_bytes_ = arrived;
    // After a pause, it still differs by the size of the frame that it answers.
    const bool is_same = shrinkage == 0 || (asking_pause_ > shortest_asking_pause && 2 * std::abs(shrinkage) < arrived);
    unchanged_windows_ = is_same ? std::min(unchanged_windows_ + 1, steady_windows) : 0;
    if (unchanged_windows_ == steady_windows) buffered_ = 0;
  }
  // The reader had no chance to read what was being acknowledged.
  return acknowledged - std::max<std::int64_t>(0, buffered_ - std::max(last_acknowledged_bytes_, segment_bytes));
}

bool ReaderBacklog::has_room(const TcpProgress& progress, double now) {
  taken_ = std::max(
      taken_, progress.unread ? progress.written - progress.on_the_way - *progress.unread : read_elsewhere(progress));
  const auto is_late = [&](const Frame& frame) { return now - frame.sent > prompt_reading + progress.round_trip; };
  // More is allowed only to a reader that has emptied its buffer: quickly at first, and slowly once it has been late.
  const bool wants_more = was_limited_ && taken_ >= progress.written - progress.on_the_way;
  for (; !unread_.empty() && unread_.front().end <= taken_; unread_.pop_front()) {
    if (wants_more && !is_late(unread_.front())) allowance_ += reduced_at_ == 0 ? 0.5 : 1 / (4 * allowance_);
    was_limited_ = false;
  }
  // The window is too coarse to tell whether the last frame has been read, and no more news of it will come.
  const bool must_ask = !progress.unread && progress.on_the_way == 0;
  if (unread_.size() <= (must_ask ? 1 : 0)) {
    asking_pause_ = shortest_asking_pause;
    return true;
  }
  const auto could_be_read = [&](const Frame& frame) { return now - frame.sent >= progress.round_trip; };
  const auto frames = static_cast<double>(std::ranges::count_if(unread_, could_be_read));
  if (!is_late(unread_.front()) && frames + 1 <= allowance_) return true;
  was_limited_ = true;
  if (is_late(unread_.front()) && unread_.front().end > reduced_at_) {
    allowance_ = std::max(1.0, std::min(allowance_, frames) / 2);
    reduced_at_ = unread_.back().end;
  }
  if (!must_ask || now - unread_.back().sent < asking_pause_) return false;
  asking_pause_ = std::min(1.3 * asking_pause_, longest_asking_pause);
  return true;
}

}  // namespace undistort
