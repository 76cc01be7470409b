#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "pipeline/live/optics.h"

namespace undistort {

// What waits for one output. Adding never waits: a frame that has waited too long gives way to a newer one.
// One thread takes, and any may add.
class OutputQueue {
 public:
  struct Drops {
    std::int64_t slow = 0;
    std::int64_t down = 0;  // While the output was not connected, or had failed.
  };
  struct Taken {
    ShotPtr shot;
    std::vector<PacketPtr> sound;  // Up to the frame's end.
  };

  // A frame may wait this many seconds, and always until the next one is due.
  void set_patience(double seconds);
  void set_down(bool is_down);
  Drops drops() const;

  void push(ShotPtr shot);
  void push_sound(const AVPacket& packet);
  // No more will come.
  void close();
  bool is_finished() const;

  // The oldest frame, which stays queued, or null after this many seconds or when finished.
  ShotPtr wait_for_frame(double seconds);
  // For an output that is behind, gives up the frames that have aged and waits for the next, but at most for one
  // period.
  void wait_for_fresh_frame();
  // There must be a frame.
  Taken take();
  // If no frame waits, the sound that has come since the last one, once that is a while ago.
  std::vector<PacketPtr> take_lone_sound();
  // Drops all frames, now and later, and returns the sound that is left.
  std::vector<PacketPtr> shut();

 private:
  struct Waiting {
    ShotPtr shot;
    double since;
    std::size_t bytes;
  };
  struct WaitingSound {
    PacketPtr packet;
    double since;
  };

  void drop_oldest();
  void drop_late(double now);
  std::vector<PacketPtr> take_sound(std::int64_t until);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> frames_;
  std::deque<WaitingSound> sound_;
  std::size_t bytes_ = 0;
  double patience_ = 0;
  bool is_down_ = false;
  bool is_closed_ = false;
  bool is_shut_ = false;
  bool is_behind_ = false;  // From a drop until the output comes back within a period.
  double last_taken_ = 0;
  Drops drops_;
};

}  // namespace undistort
