#pragma once

#include <string>

namespace undistort::app {

// The state of a run: redrawn in place on a terminal, and otherwise logged now and then. It is silent with --quiet.
class StatusLine {
 public:
  explicit StatusLine(double seconds_between_logs = 10);
  ~StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  bool is_on_terminal() const { return is_on_terminal_; }
  bool is_due() const;
  // Until one whole interval from now.
  void postpone();
  // Does nothing unless it is due.
  void show(const std::string& text);

 private:
  const bool is_on_terminal_;
  const double interval_;
  double due_ = 0;
};

}  // namespace undistort::app
