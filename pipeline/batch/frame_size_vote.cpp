#include "pipeline/batch/frame_size_vote.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "pipeline/batch/descriptor.h"
#include "pipeline/stills/still_codec.h"
#include "warp/error.h"

namespace undistort {
namespace {

// In a process of its own, since a bad file may crash its decoder.
std::optional<Size> decoded_size(const std::filesystem::path& picture) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a decoder");
  Size size;
  if (child == 0) {
    try {
      size = stored_size(picture);
      _exit(write(writer.get(), &size, sizeof size) < 0 ? 1 : 0);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return read(reader.get(), &size, sizeof size) == sizeof size ? std::optional(size) : std::nullopt;
}

}  // namespace

void FrameSizeVote::add(const std::filesystem::path& picture) {
  constexpr int enough_votes = 8;
  if (is_settled_) return;
  try {
    std::optional<Size> size = size_in_header(picture);
    if (!size) size = decoded_size(picture);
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
