#pragma once

#include <string>

namespace undistort::app {

// Sends the log to stderr, a line for each message, with control characters spelled out.
void attach_console();

// Shows a line below the log until the next call; "" removes it. Only for terminals.
void show_status_line(const std::string& text);

// Keeps notes and warnings back while a run is being set up, so that a refusal is its only line. They are dropped
// unless release() is called. Debug logs are never held.
class HeldLog {
 public:
  HeldLog();
  ~HeldLog();
  HeldLog(const HeldLog&) = delete;
  HeldLog& operator=(const HeldLog&) = delete;

  void release() const;
};

}  // namespace undistort::app
