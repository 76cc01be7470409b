#include "pipeline/batch/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <set>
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

void sync_all(std::span<const fs::path> paths) {
  const std::vector<int> errors = try_to_sync(paths);
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (errors[i] != 0) fail_to_write(paths[i], errors[i]);
  }
}

}  // namespace

void make_private_file(const fs::path& path, const fs::path& name) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file) fail_to_write(name, errno);
}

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
    enter_named(read_naming_file(naming_file(other)), other);
    std::error_code ignored;
    fs::remove_all(work_folder(path_, other), ignored);
  }
  enter_named(read_naming_file(naming_file(shard)), shard);
  fs::remove_all(work_);
  make_synced_folders(work_);
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(work_, ignored);
}

void OutputFolder::enter_named(std::span<const NamedEntry> outputs, Shard shard) const {
  std::set<fs::path> within;  // With their parents, since they may be new.
  for (const NamedEntry& output : outputs) {
    for (fs::path folder = output.name; !folder.empty();) {
      folder = folder.parent_path();
      if (!within.insert(folder).second) break;
    }
  }
  std::vector<fs::path> folders;
  folders.reserve(within.size());
  for (const fs::path& folder : within) folders.push_back(path_ / folder);
  sync_all(folders);
  journal_.add(outputs);
  unlink(naming_file(shard).c_str());
}

void OutputFolder::publish(std::span<FinishedFile> files) const {
  const auto for_each_good = [&](const std::function<void(FinishedFile&)>& step) {
    for (FinishedFile& file : files) {
      try {
        if (!file.failure) step(file);
      } catch (const Error&) {
        file.failure = std::current_exception();
        unlink(working_path(file.number).c_str());
      }
    }
  };
  std::vector<fs::path> paths;
  for (const FinishedFile& file : files) paths.push_back(working_path(file.number));
  const std::vector<int> errors = try_to_sync(paths);
  std::string lines;
  for_each_good([&](FinishedFile& file) {
    const std::ptrdiff_t i = &file - files.data();
    struct stat status {};
    if (errors[i] != 0 || stat(paths[i].c_str(), &status) != 0) {
      fail_to_write(path_ / file.output.name, errors[i] != 0 ? errors[i] : errno);
    }
    file.output.entry.bytes = status.st_size;
    lines +=
        naming_line(file.output, file.replaces ? std::optional(identity_from_status(status).modified) : std::nullopt);
  });
  write_whole_file(naming_file(shard_), lines, naming_file(shard_));
  sync_all(std::array{naming_file(shard_), work_.parent_path()});

  std::vector<NamedEntry> named;
  for_each_good([&](FinishedFile& file) {
    const fs::path target = path_ / file.output.name;
    int error = try_to_take_name(working_path(file.number), target, file.replaces);
    if (std::error_code unmade; error == ENOENT) {
      fs::create_directories(target.parent_path(), unmade);
      error = unmade ? unmade.value() : try_to_take_name(working_path(file.number), target, file.replaces);
    }
    if (error != 0) fail_to_write(target, error);
    file.has_name = true;
    named.push_back(file.output);
  });
  enter_named(named, shard_);
}

void OutputFolder::put(std::size_t number, const std::string& name, std::string_view content) const {
  const fs::path working = working_path(number).replace_extension("extra");
  const fs::path target = path_ / name;
  const std::optional<FilePermissions> replaced = FilePermissions::of(target);
  if (replaced) make_private_file(working, target);
  write_whole_file(working, content, target);
  if (replaced) replaced->give_to(working);
  if (const int error = try_to_sync({&working, 1}).front()) fail_to_write(target, error);
  if (const int error = try_to_take_name(working, target, true)) fail_to_write(target, error);
  sync_folder_of(target);
}

void OutputFolder::put_report(std::size_t number, std::string_view content) const {
  put(number, batch_report_name(shard_), content);
  std::error_code ignored;
  for (const Shard other : shards_of_other_splits(path_, shard_)) fs::remove(path_ / batch_report_name(other), ignored);
}

}  // namespace undistort
