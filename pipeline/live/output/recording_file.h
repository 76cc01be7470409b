#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "pipeline/batch/descriptor.h"
#include "pipeline/output_file.h"

namespace undistort {

// Runs what waits for the disk on another thread, in order, so that frames do not wait. One thread may use it.
class DiskWork {
 public:
  // A task's failure is logged, and ends no recording.
  void add(std::function<void()> task);
  bool is_idle() const;
  void finish() const;
  // The first, or "". It waits like finish().
  const std::string& failure() const;

 private:
  std::string failure_;
  std::future<void> last_;  // Each task waits for the one before.
};

// A file that has its name while it is being written. It is locked, so that no other run takes the name, and stays so
// until `disk` has done with it. Failures throw Error.
class RecordingFile {
 public:
  enum class Fate : std::uint8_t { in_place, deleted, moved, replaced };

  // `rules` and `disk` outlive it.
  RecordingFile(const std::filesystem::path& path, const OutputRules& rules, DiskWork& disk);
  // Has what was written synced.
  ~RecordingFile();
  RecordingFile(const RecordingFile&) = delete;
  RecordingFile& operator=(const RecordingFile&) = delete;

  // For the writer to open, before take_name().
  const std::filesystem::path& working_path() const { return working_->working_path(); }
  void take_name(bool overwrite);

  // Call it after writing, with the time in seconds. It starts a sync about once a second.
  void note_writing(double now);
  // Call it while nothing is written, so that the last writes are synced too.
  void pass_time(double now);
  // Whether the name still leads to what was written. Call it between writes, and before the writer's trailer.
  Fate fate() const;

 private:
  void start_sync();

  const std::filesystem::path path_;
  DiskWork& disk_;
  std::optional<OutputFile> working_;
  std::shared_ptr<const Descriptor> file_;
  std::string opening_;    // Its first bytes.
  std::int64_t size_ = 0;  // After the last write.
  bool is_synced_ = false;
  double next_sync_ = 0;
};

}  // namespace undistort
