#pragma once

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <optional>
#include <system_error>
#include <type_traits>

#include "pipeline/batch/descriptor.h"

namespace undistort {

// Calls a function that decodes in a process of its own, since a bad file may crash its decoder. Gives its result, or
// nothing if it throws or crashes. The calling process must have no other threads.
template <class Function, class Result = std::invoke_result_t<Function>>
std::optional<Result> in_own_process(const Function& function) {
  static_assert(std::is_trivially_copyable_v<Result>);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a decoder");
  Result result{};
  if (child == 0) {
    try {
      result = function();
      _exit(write(writer.get(), &result, sizeof result) < 0 ? 1 : 0);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
  TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (read(reader.get(), &result, sizeof result) != sizeof result) return std::nullopt;
  return std::optional<Result>(std::in_place, result);
}

}  // namespace undistort
