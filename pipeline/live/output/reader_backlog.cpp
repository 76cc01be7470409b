#include "pipeline/live/output/reader_backlog.h"

#include <algorithm>
#include <utility>

namespace undistort {
namespace {

// Seconds that a frame may stay unread. A reader at half speed is at worst twice that behind.
constexpr double prompt_reading = 0.3;
constexpr double longest_asking_pause = 2;
// Some systems reopen their window only by whole segments.
constexpr std::int64_t segment_bytes = 1500;

}  // namespace

void ReaderBacklog::note_frame(const TcpProgress& after_writing, double now) {
  unread_.push_back({after_writing.written, now});
}

std::int64_t ReaderBacklog::read_elsewhere(const TcpProgress& progress) {
  const std::int64_t acknowledged = progress.written - progress.on_the_way;
  const std::int64_t window = progress.peer_window;
  if (acknowledged > acknowledged_) {
    last_acknowledged_bytes_ = acknowledged - std::exchange(acknowledged_, acknowledged);
    // A window that a pause has left as it was has no backlog behind it: the buffer has become smaller.
    if (std::exchange(has_asked_, false) && window == last_window_) widest_window_ = window;
    last_window_ = window;
  }
  widest_window_ = std::max(widest_window_, window);
  // The reader had no chance to read what was being acknowledged.
  return acknowledged -
         std::max<std::int64_t>(0, widest_window_ - window - std::max(last_acknowledged_bytes_, segment_bytes));
}

bool ReaderBacklog::has_room(const TcpProgress& progress, double now) {
  taken_ = std::max(
      taken_, progress.unread ? progress.written - progress.on_the_way - *progress.unread : read_elsewhere(progress));
  const auto is_late = [&](const Frame& frame) { return now - frame.sent > prompt_reading + progress.round_trip; };
  for (; !unread_.empty() && unread_.front().end <= taken_; unread_.pop_front()) {
    // Quickly at first, and slowly once it has proved too large.
    if (!is_late(unread_.front())) allowance_ += reduced_at_ == 0 ? 1 : 1 / (4 * allowance_);
  }
  if (unread_.empty()) {
    asking_pause_ = shortest_asking_pause;
    return true;
  }
  const auto frames = static_cast<double>(unread_.size());
  if (!is_late(unread_.front()) && frames + 1 <= allowance_) return true;
  if (is_late(unread_.front()) && unread_.front().end > reduced_at_) {
    allowance_ = std::max(1.0, std::min(allowance_, frames) / 2);
    reduced_at_ = unread_.back().end;
  }
  if (progress.unread || progress.on_the_way > 0 || now - unread_.back().sent < asking_pause_) return false;
  has_asked_ = true;
  asking_pause_ = std::min(1.3 * asking_pause_, longest_asking_pause);
  return true;
}

}  // namespace undistort
