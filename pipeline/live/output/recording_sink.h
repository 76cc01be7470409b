#pragma once

#include "pipeline/live/output/live_writer.h"
#include "pipeline/live/output/recording_file.h"
#include "pipeline/name_pattern.h"

namespace undistort {

// A file, or a row of numbered ones. Each has its name from the start, and can be played whenever writing ends. If the
// file is taken away, another is begun.
class RecordingSink : public LiveSink {
 public:
  explicit RecordingSink(const OutputSetup& setup);
  ~RecordingSink() override;

  Traits traits() const override;
  void prepare(const Shot& first) override;
  void open(const Shot& next) override;
  void write(const Shot& shot, Picture picture) override;
  void idle() override;
  void write_sound(Picture sound) override;
  void finish() override;
  void abandon() noexcept override;
  Loss loss() const override;

 private:
  class Segment;

  bool is_free(const std::filesystem::path& path) const;
  std::filesystem::path next_numbered_path();
  void begin_file(const Shot& first);
  bool close_if_gone();
  void hand_back_late_sound(Picture& picture);

  const OutputSetup setup_;
  const AVOutputFormat& container_;
  std::optional<NamePattern> pattern_;  // Also of a plain recording, once another file has its name.
  const bool is_numbered_;
  const std::filesystem::path folder_;  // Absolute, since even the working directory may be removed.
  std::int64_t number_ = 0;             // Of the last file.
  std::vector<std::string> camera_suffixes_;
  Loss loss_;
  int files_gone_ = 0;
  DiskWork disk_;
  std::int64_t roll_over_at_ = 0;
  std::unique_ptr<Segment> current_;
  std::unique_ptr<Segment> previous_;  // Open for as long as its sound may still come.
};

}  // namespace undistort
