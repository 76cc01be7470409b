#pragma once

#include <deque>

#include "pipeline/live/output/tcp_probe.h"

namespace undistort {

// Decides when a TCP reader may be sent another frame. The kernel's buffers at both ends can hold many seconds, which
// could no longer be dropped. So only a few frames may be unread: more while they are read promptly, and fewer when
// they are not, as in TCP's own congestion control.
//
// Of a reader on another machine we see only the receive window, which shrinks as its buffer fills, and only in the
// acknowledgement of what we send. So while that reader is behind, it is sent a frame now and then to ask again.
class ReaderBacklog {
 public:
  // Times are in seconds.
  void note_frame(const TcpProgress& after_writing, double now);
  bool has_room(const TcpProgress& progress, double now);
  // Bytes that the reader is known to have taken. It never falls.
  std::int64_t taken() const { return taken_; }

 private:
  struct Frame {
    std::int64_t end;  // In the connection's bytes.
    double sent;
  };

  std::int64_t read_elsewhere(const TcpProgress& progress);

  static constexpr double shortest_asking_pause = 0.1;

  std::deque<Frame> unread_;
  double allowance_ = 3;         // Frames.
  std::int64_t reduced_at_ = 0;  // Frames up to this byte were sent under an earlier allowance.
  bool was_limited_ = false;     // By the allowance, since a frame was last read.
  std::int64_t taken_ = 0;

  // For a reader on another machine.
  std::int64_t acknowledged_ = 0;
  std::int64_t last_acknowledged_bytes_ = 0;
  std::int64_t last_window_ = 0;
  std::int64_t buffered_ = 0;  // Bytes, as far as the window shows.
  int unchanged_windows_ = 0;
  double asking_pause_ = shortest_asking_pause;
};

}  // namespace undistort
