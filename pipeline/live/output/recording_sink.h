#pragma once

#include "pipeline/live/output/live_writer.h"
#include "pipeline/name_pattern.h"

namespace undistort {

// A file, or a row of numbered ones. Each has its name from the start, and can be played whenever writing ends.
class RecordingSink : public LiveSink {
 public:
  explicit RecordingSink(const OutputSetup& setup);
  ~RecordingSink() override;

  Traits traits() const override;
  void prepare(const Shot& first) override;
  void open(const Shot& next) override;
  void write(const Shot& shot, Picture picture) override;
  void write_sound(Picture sound) override;
  void finish() override;
  void abandon() noexcept override;

 private:
  class Segment;

  std::filesystem::path next_path();
  void hand_back_late_sound(Picture& picture);

  const OutputSetup setup_;
  const AVOutputFormat& container_;
  std::optional<NamePattern> pattern_;
  std::int64_t number_ = 0;  // Of the last file.
  std::int64_t roll_over_at_ = 0;
  std::unique_ptr<Segment> current_;
  std::unique_ptr<Segment> previous_;  // Open for as long as its sound may still come.
};

}  // namespace undistort
