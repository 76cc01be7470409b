#include "pipeline/batch/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <sstream>
#include <thread>

#include "pipeline/output_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view report_stem = "undistort-report";

// None if a running process has it. Where the file system has no locks, it is always to be had.
Descriptor try_lock_work(fs::path work) {
  Descriptor lock(open(work.replace_extension("lock").c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  if (!lock) fail_to_write(work, errno);
  return flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK ? Descriptor() : std::move(lock);
}

Descriptor lock_work(const fs::path& work, const fs::path& output) {
  using namespace std::chrono_literals;
  make_synced_folders(work.parent_path());
  // The workers of a run that was killed take a moment to leave the GPU.
  for (const auto end = std::chrono::steady_clock::now() + 3s; std::chrono::steady_clock::now() < end;) {
    if (Descriptor lock = try_lock_work(work)) return lock;
    std::this_thread::sleep_for(10ms);
  }
  throw UsageError(
      output.string() +
      ": another batch is writing here; runs that share a folder each need a --shard, all with the same N");
}

fs::path work_folder(const fs::path& output, Shard shard) {
  return output / batch_state_folder / (shard.name() + ".work");
}

// Those of another count that have run in this folder, as their locks tell.
std::vector<Shard> shards_of_other_splits(const fs::path& output, Shard own) {
  std::vector<Shard> shards;
  for (const auto& entry : fs::directory_iterator(output / batch_state_folder)) {
    Shard shard;
    std::istringstream name(entry.path().stem().string());
    (name >> shard.index).ignore(std::ssize(std::string_view("-of-"))) >> shard.count;
    if (entry.path().filename() == shard.name() + ".lock" && shard.count != own.count) shards.push_back(shard);
  }
  return shards;
}

}  // namespace

std::string batch_report_name(Shard shard) {
  return std::string(report_stem) + (shard.count > 1 ? "-" + shard.name() : "") + ".jsonl";
}

bool is_reserved_by_batch(const std::string& name) {
  const std::string_view first = std::string_view(name).substr(0, name.find('/'));
  return first == batch_state_folder || (first.starts_with(report_stem) && first.ends_with(".jsonl"));
}

fs::path real_path(const fs::path& path) {
  const fs::path whole = fs::current_path() / path;
  std::error_code unreachable;
  fs::path real = fs::weakly_canonical(whole, unreachable);
  if (unreachable) real = whole.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

OutputFolder::OutputFolder(fs::path path, Shard shard)
    : path_(std::move(path)),
      shard_(shard),
      work_(work_folder(path_, shard)),
      lock_(lock_work(work_, path_)),
      journal_(work_.parent_path(), shard) {
  // Another split would make the same files, so it must have ended. No shard of this one would clear what it left.
  for (const Shard other : shards_of_other_splits(path_, shard)) {
    const Descriptor lock = lock_work(work_folder(path_, other), path_);
    std::error_code ignored;
    fs::remove_all(work_folder(path_, other), ignored);
  }
  fs::remove_all(work_);
  make_synced_folders(work_);
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(work_, ignored);
}

// In this order, wherever the process ends, a file under the name is the one that its latest entry describes.
void OutputFolder::publish(std::size_t number, const std::string& name, JournalEntry entry, bool replaces) const {
  const fs::path target = path_ / name;
  entry.bytes = static_cast<std::int64_t>(fs::file_size(working_path(number)));
  if (name.find('/') != std::string::npos) make_synced_folders(target.parent_path());
  const fs::path earlier = replaces ? working_path(number).replace_extension("earlier") : fs::path();
  if (replaces && rename(target.c_str(), earlier.c_str()) != 0 && errno != ENOENT) fail_to_write(target, errno);
  try {
    journal_.add(name, entry);
  } catch (const Error&) {
    if (replaces) try_to_take_name(earlier, target, true);
    throw;
  }
  if (const int error = try_to_take_name(working_path(number), target, false)) fail_to_write(target, error);
  if (replaces) unlink(earlier.c_str());
}

void OutputFolder::put(std::size_t number, const std::string& name, std::string_view content) const {
  const fs::path working = working_path(number).replace_extension("extra");
  write_whole_file(working, content, path_ / name);
  if (const int error = try_to_take_name(working, path_ / name, true)) fail_to_write(path_ / name, error);
}

void OutputFolder::put_report(std::size_t number, std::string_view content) const {
  put(number, batch_report_name(shard_), content);
  std::error_code ignored;
  for (const Shard other : shards_of_other_splits(path_, shard_)) fs::remove(path_ / batch_report_name(other), ignored);
}

}  // namespace undistort
