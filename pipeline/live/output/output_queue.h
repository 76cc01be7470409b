#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <stop_token>

#include "pipeline/live/input/source_pace.h"
#include "pipeline/live/optics.h"

namespace undistort {

// What waits for one output. A frame that has waited too long gives way to a newer one, unless it is stored data: see
// the note in source_pace.h. One thread takes, and any may add.
class OutputQueue {
 public:
  struct Rules {
    // Seconds that a frame may wait, though always until the next is due. All but a recording forfeit them for a while
    // with each drop, so that they ride out a pause and do not become a standing delay.
    double patience = 0;
    bool is_recording = false;
    double wait_for_reader = 0;  // Seconds that stored data waits for the first connection.
  };
  enum class State : std::uint8_t { connecting, up, down };
  struct Drops {
    std::int64_t slow = 0;
    std::int64_t down = 0;    // While the output was not connected, or had failed.
    std::int64_t at_end = 0;  // Those of either kind that were still waiting at shut().
  };
  struct Taken {
    ShotPtr shot;
    std::vector<PacketPtr> sound;  // Up to the frame's end.
  };

  // `pace` outlives it, and is its clock.
  explicit OutputQueue(const SourcePace& pace) : pace_(pace) {}

  void set_rules(const Rules& rules);
  void set_state(State state);
  Drops drops() const;
  // Whether the output is to get what is queued however long that takes: a recording, or stored data.
  bool is_awaited() const;

  // With stored data, these wait for room or for `stop`.
  void push(ShotPtr shot, const std::stop_token& stop = {});
  void push_sound(const AVPacket& packet, const std::stop_token& stop = {});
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
  // Stored data has been read ahead, and the run ends early: its sound is to end with the last frame that is taken.
  void end_sound_with_frames();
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

  bool can_hold_source() const;
  bool keeps(double arrived) const { return can_hold_source() && pace_.keeps(arrived); }
  bool is_full(double arrived) const;
  void drop_oldest();
  void drop_late(double now);
  std::vector<PacketPtr> take_sound(std::int64_t until);

  const SourcePace& pace_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable emptied_;
  std::deque<Waiting> frames_;
  std::deque<WaitingSound> sound_;
  std::size_t bytes_ = 0;
  Rules rules_;
  State state_ = State::connecting;
  std::optional<double> first_push_;
  double last_arrival_ = 0;
  double patient_from_ = -std::numeric_limits<double>::infinity();
  std::int64_t taken_until_ = 0;  // The end of the last frame.
  bool ends_sound_with_frames_ = false;
  bool is_closed_ = false;
  bool is_shut_ = false;
  bool is_behind_ = false;  // From a drop until the output comes back within a period.
  double last_taken_ = 0;
  Drops drops_;
};

}  // namespace undistort
