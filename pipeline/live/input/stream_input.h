#pragma once

#include <deque>
#include <map>

#include "pipeline/capture/input_ending.h"
#include "pipeline/capture/probe.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/live/connection.h"
#include "pipeline/live/input/live_input.h"
#include "pipeline/live/input/sound_track.h"

namespace undistort {

// A URL, a pipe or a file: a container, or bare frames of a known format.
class StreamInput : public LiveInput {
 public:
  explicit StreamInput(const InputSetup& setup);

  PacketPtr read() override;
  void resume() override { expect_answer(); }

 private:
  struct Route {
    int index = 0;  // In streams().
    std::optional<SoundTrack> sound;
  };

  AVIOContext* open_bytes();
  void describe_bare_frames(AVPixelFormat pixels);
  void open_container();
  void describe_container();
  void add_sound(const AVStream& stream);
  void read_until_sound_is_described();
  void measure_rate();
  bool accepts(SoundTrack::Verdict verdict);
  void report_other_sound();
  void report_damage(const std::string& flaw);
  PacketPtr read_bare_frame();
  PacketPtr read_from_container();
  void expect_answer(double extra_seconds = 0);
  void check_result(int result, const char* action) const;

  const InputSetup setup_;
  const std::filesystem::path name_;
  std::optional<Connection> connection_;
  std::optional<ByteStream> local_;
  AVIOContext* bytes_ = nullptr;  // Null for RTSP.
  ContainerPtr container_;        // Null for bare frames.
  const LogWatch watch_{this};
  std::optional<InputEnding> ending_;  // For a file, a download or a pipe.
  int bare_frame_bytes_ = 0;
  unsigned known_streams_ = 0;
  bool reported_other_sound_ = false;
  bool reported_damaged_sound_ = false;
  bool reported_damage_ = false;
  std::map<int, Route> routes_;  // By the container's stream index.
  std::deque<PacketPtr> read_ahead_;
};

}  // namespace undistort
