#include "pipeline/live/output/recording_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "config/log.h"

namespace undistort {
namespace {

constexpr double sync_interval = 1;
// Matroska's muxer may go back to its list of tracks, which begins after these.
constexpr std::size_t opening_bytes = 200;

std::string opening_of(const Descriptor& file) {
  std::string bytes(opening_bytes, '\0');
  const ssize_t count = pread(file.get(), bytes.data(), bytes.size(), 0);
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

}  // namespace

void DiskWork::add(std::function<void()> task) {
  last_ = std::async(std::launch::async, [this, before = std::move(last_), work = std::move(task)]() mutable {
    if (before.valid()) before.get();
    try {
      std::exchange(work, nullptr)();  // What it holds is let go at once.
    } catch (const std::exception& failure) {
      logger().log(failure_.empty() ? spdlog::level::err : spdlog::level::debug, "{}", failure.what());
      if (failure_.empty()) failure_ = failure.what();
    }
  });
}

bool DiskWork::is_idle() const {
  return !last_.valid() || last_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

void DiskWork::finish() const {
  if (last_.valid()) last_.wait();
}

const std::string& DiskWork::failure() const {
  finish();
  return failure_;
}

RecordingFile::RecordingFile(const std::filesystem::path& path, const OutputRules& rules, DiskWork& disk)
    : path_(path), disk_(disk), working_(std::in_place, path, rules) {
  // NFS grants this lock only to a writer.
  file_ = std::make_shared<const Descriptor>(open(working_path().c_str(), O_RDWR | O_CLOEXEC));
  if (!*file_) fail_to_write(path_, errno);
  flock(file_->get(), LOCK_EX);  // Without locks, fate() still notices another run.
}

RecordingFile::~RecordingFile() {
  if (working_) return;
  try {
    disk_.add([file = std::move(file_), name = path_] { sync_file(file->get(), name); });
  } catch (const std::exception&) {  // With no thread to be had, the system writes it out in its own time.
  }
}

// OutputFile::commit() would wait for the disk.
void RecordingFile::take_name(bool overwrite) {
  std::error_code no_target;
  std::filesystem::path target = std::filesystem::canonical(path_, no_target);
  if (no_target) target = path_;
  const std::filesystem::path working = working_->keep_partial();
  if (const int error = try_to_take_name(working, target, overwrite)) {
    unlink(working.c_str());
    fail_to_write(path_, error);
  }
  working_.reset();
  size_ = lseek(file_->get(), 0, SEEK_END);
  start_sync();
  disk_.add([target] { sync_folder_of(target); });
}

void RecordingFile::start_sync() {
  disk_.add([file = file_, name = path_] { sync_file(file->get(), name); });
  is_synced_ = true;
}

void RecordingFile::note_writing(double now) {
  is_synced_ = false;
  if (opening_.size() < opening_bytes) opening_ += opening_of(*file_).erase(0, opening_.size());
  size_ = lseek(file_->get(), 0, SEEK_END);
  pass_time(now);
}

void RecordingFile::pass_time(double now) {
  if (is_synced_ || now < next_sync_ || !disk_.is_idle()) return;
  next_sync_ = now + sync_interval;
  start_sync();
}

RecordingFile::Fate RecordingFile::fate() const {
  struct stat own {};
  struct stat named {};
  // On a network file system, a file that another machine has deleted is stale.
  if (fstat(file_->get(), &own) != 0) return errno == ESTALE ? Fate::deleted : Fate::in_place;
  const bool has_name = stat(path_.c_str(), &named) == 0;
  if (!has_name && errno != ENOENT && errno != ENOTDIR) return Fate::in_place;
  if (has_name && named.st_dev == own.st_dev && named.st_ino == own.st_ino) {
    // `cp` and `>` write into the file that is there.
    return own.st_size == size_ && opening_of(*file_).starts_with(opening_) ? Fate::in_place : Fate::replaced;
  }
  return own.st_nlink > 0 ? Fate::moved : has_name ? Fate::replaced : Fate::deleted;
}

}  // namespace undistort
