#pragma once

#include <stop_token>

#include "pipeline/capture/source.h"
#include "pipeline/live/address.h"
#include "pipeline/live/live_settings.h"
#include "pipeline/live/optics.h"
#include "pipeline/output_file.h"

namespace undistort {

// All that is given by reference outlives the sink.
struct OutputSetup {
  const Address& address;
  const LiveSettings& settings;
  const OutputRules& rules;
  const SourceInfo& source;  // Complete from prepare() on.
  std::stop_token unblock;   // Ends all waits for a reader.
};

// Where a live run's frames go. It is made, used and destroyed on one thread, though another calls prepare() while that
// one has no frame yet. Failures throw Error.
class LiveSink {
 public:
  struct Traits {
    bool is_recording = false;  // Its frames may be late, and should not be lost.
    bool can_reopen = false;
    bool takes_sound = false;
    bool awaits_readers = false;  // To have none is no failure.
    bool hides_backlog = false;   // A frame that is written may still wait for its reader.
    bool shows_at_once = false;   // Nothing holds frames until their time, so stored data must come at its own rate.
    double patience = 0;          // Seconds that a frame may wait for it.
  };

  // What was written, and is no longer where it should be.
  struct Loss {
    std::string line;         // Empty if nothing is.
    std::int64_t frames = 0;  // Those that exist nowhere.
  };

  virtual ~LiveSink() = default;
  virtual Traits traits() const = 0;

  // Chooses format(), and throws UsageError if it could not hold the source. It never waits and writes nothing.
  virtual void prepare(const Shot& first) = 0;
  const PictureFormat& format() const { return format_; }

  // These three are called for each frame. The first connects, if need be, and waits until the reader wants a frame.
  virtual void open(const Shot& /*next*/) {}
  virtual Corrected correct(const Shot& shot) { return shot.corrected(format_); }
  virtual void write(const Shot& shot, Picture picture) = 0;

  // Called about 20 times a second while there is no frame.
  virtual void idle() {}
  // These two only while it is open. The first is for sound that no frame follows soon.
  virtual void write_sound(Picture /*sound*/) {}
  virtual void finish() {}
  // After a failure.
  virtual void abandon() noexcept {}
  // At the end.
  virtual Loss loss() const { return {}; }

 protected:
  PictureFormat format_;
};

// Picks by the address. Throws UsageError.
std::unique_ptr<LiveSink> make_live_sink(const OutputSetup& setup);

}  // namespace undistort
