#include "pipeline/batch/publisher.h"

#include <sys/eventfd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace undistort {

Publisher::Publisher(const OutputFolder& folder) : folder_(folder), signal_(eventfd(0, EFD_CLOEXEC)) {
  if (!signal_) throw std::system_error(errno, std::generic_category(), "cannot start a batch");
}

void Publisher::add(FinishedFile file, double now) {
  if (waiting_.empty()) waiting_since_ = now;
  waiting_.push_back(std::move(file));
}

bool Publisher::is_full() const {
  constexpr std::size_t most_waiting = 4096;
  return waiting_.size() >= most_waiting;
}

void Publisher::start_if_due(double now, bool expects_more) {
  constexpr double gathering_seconds = 0.25;
  if (group_.valid() || waiting_.empty()) return;
  if (expects_more && !is_full() && now < waiting_since_ + gathering_seconds) return;
  group_ = std::async(std::launch::async, [this, group = Group{std::exchange(waiting_, {}), failure_}]() mutable {
    try {
      if (!group.failure) folder_.publish(group.files);
    } catch (const std::exception&) {
      group.failure = std::current_exception();
    }
    eventfd_write(signal_.get(), 1);
    return std::move(group);
  });
}

Publisher::Group Publisher::finish_group() {
  if (!group_.valid()) return {};
  Group group = group_.get();
  eventfd_t count = 0;
  eventfd_read(signal_.get(), &count);
  failure_ = group.failure;
  return group;
}

}  // namespace undistort
