#include "pipeline/batch/input_identity.h"

#include <fcntl.h>
#include <isa-l/crc64.h>
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <tuple>

#include "pipeline/batch/descriptor.h"
#include "pipeline/batch/output_folder.h"
#include "pipeline/batch/output_names.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_identify(const fs::path& input) {
  throw Error(input.string() + ": cannot read: " + std::generic_category().message(errno));
}

// Of the file's first `bytes`: all of them up to 256 KiB, and otherwise 16 pieces from start to end. Journals hold the
// result, so it must never change.
std::string sampled_checksum(const fs::path& input, std::int64_t bytes) {
  constexpr std::int64_t pieces = 16;
  constexpr std::int64_t piece_bytes = 16 << 10;
  const Descriptor file(open(input.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail_to_identify(input);
  const std::int64_t step = std::max(piece_bytes, (bytes - piece_bytes) / (pieces - 1));
  std::array<std::uint8_t, piece_bytes> piece{};
  std::uint64_t sum = 0;
  for (std::int64_t i = 0; i < pieces && i * step < bytes; ++i) {
    const ssize_t count = pread(file.get(), piece.data(), std::min(piece_bytes, bytes - i * step), i * step);
    if (count < 0) fail_to_identify(input);
    sum = crc64_ecma_refl(sum, piece.data(), count);
  }
  return fmt::format("{:016x}", sum);
}

}  // namespace

InputIdentity identity_from_status(const struct stat& status) {
  const auto nanoseconds = [](timespec time) { return std::uint64_t{1'000'000'000} * time.tv_sec + time.tv_nsec; };
  return {status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim), status.st_ino};
}

InputIdentity read_identity(const fs::path& input) {
  struct stat status {};
  if (stat(input.c_str(), &status) != 0) fail_to_identify(input);
  InputIdentity identity = identity_from_status(status);
  identity.checksum = sampled_checksum(input, identity.bytes);
  return identity;
}

bool is_same_input(const fs::path& input, const InputIdentity& now, const InputIdentity& earlier) {
  if (earlier.checksum.empty()) return now.bytes == earlier.bytes && now.modified == earlier.modified;
  if (now.bytes == earlier.bytes && !now.checksum.empty()) return now.checksum == earlier.checksum;
  if (now.has_same_status(earlier)) return true;
  return now.bytes >= earlier.bytes && sampled_checksum(input, earlier.bytes) == earlier.checksum;
}

bool is_untouched_since(const fs::path& input, const fs::path& output) {
  struct stat made {};
  if (stat(output.c_str(), &made) != 0) return false;
  const fs::path real_output = real_path(output);
  // Programs cannot set a ctime, and moving a file or a folder renews it. The second way differs if the input is a
  // link.
  for (fs::path step : {real_path(input.parent_path()) / input.filename(), real_path(input)}) {
    for (; !lies_within(real_output, step); step = step.parent_path()) {
      struct statx status {};
      if (statx(AT_FDCWD, step.c_str(), AT_SYMLINK_NOFOLLOW, STATX_CTIME, &status) != 0) return false;
      const bool may_be_mounted = ((status.stx_attributes | ~status.stx_attributes_mask) & STATX_ATTR_MOUNT_ROOT) != 0;
      const bool is_older = std::tuple(status.stx_ctime.tv_sec, std::int64_t{status.stx_ctime.tv_nsec}) <
                            std::tuple(made.st_mtim.tv_sec, made.st_mtim.tv_nsec);
      if (may_be_mounted || !is_older) return false;
    }
  }
  return true;
}

}  // namespace undistort
