#pragma once

#include <functional>

#include "pipeline/display/window.h"
#include "pipeline/live/output/live_sink.h"

namespace undistort {

// Shows the frames, and acts on the window's keys. None of those changes another output.
class WindowSink : public LiveSink {
 public:
  WindowSink(const std::filesystem::path& source, GeometrySettings geometry, std::function<void()> quit);

  Traits traits() const override { return {.shows_at_once = true}; }
  void prepare(const Shot& /*first*/) override {}
  Corrected correct(const Shot& shot) override;
  void write(const Shot& shot, Picture picture) override;
  void idle() override;

 private:
  Optics& optics() const { return zoomed_ ? *zoomed_ : *given_; }
  bool obey_keys();
  void set_field_of_view(std::optional<double> degrees);
  void save_snapshot() const;
  void show(const AVFrame& corrected);

  const GeometrySettings geometry_;
  const std::function<void()> quit_;
  DesktopWindow window_;
  FramePtr source_;  // The latest.
  std::shared_ptr<Optics> given_;
  std::shared_ptr<Optics> zoomed_;
  std::shared_ptr<Optics> unchanging_;
  std::optional<double> field_of_view_;
  bool is_split_ = false;
  bool has_grid_ = false;
};

}  // namespace undistort
