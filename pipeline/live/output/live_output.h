#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <thread>

#include "pipeline/live/live_report.h"
#include "pipeline/live/output/live_sink.h"
#include "pipeline/live/output/output_queue.h"

namespace undistort {

// A sink with a queue and a thread of its own, so that it holds nothing else back. It is opened again after a failure,
// if it can be. Any thread may call it.
class LiveOutput {
 public:
  using MakeSink = std::function<std::unique_ptr<LiveSink>(std::stop_token unblock)>;
  // Called on the output's thread for each frame, with its costs and its delay in milliseconds.
  using OnFrame = std::function<void(const StageMilliseconds&, double)>;

  struct Supply {
    const SourcePace& pace;      // Outlives the output, and is its clock.
    double wait_for_reader = 0;  // Seconds that stored data waits for the first connection.
    std::stop_token stop{};      // Ends the waits of push() and push_sound().
  };

  // Waits for `make_sink`, which runs on that thread, and rethrows its exception.
  LiveOutput(std::string name, Supply supply, const MakeSink& make_sink, OnFrame on_frame = {});
  ~LiveOutput();

  // Call it once, before the first push().
  void prepare(const Shot& first);
  const PictureFormat& prepared_format() const { return prepared_format_; }
  void push(ShotPtr shot) { queue_.push(std::move(shot), supply_.stop); }
  void push_sound(const AVPacket& packet);

  // No more will come. It ends when it has written what is queued, or at once if it has no reader.
  void close();
  // Whether it should get all the time that it needs for that.
  bool is_awaited() const { return !has_ended_ && queue_.is_awaited(); }
  void end_sound_with_frames() { queue_.end_sound_with_frames(); }
  // Gives up on what is queued and on any wait.
  void cut_off();
  // After either, waits until the sink has been finished. Rethrows a failure of the engine, which ends an output too.
  void finish();
  bool has_ended() const { return has_ended_; }
  bool is_recording() const { return traits_.is_recording; }
  bool has_engine_failure() const { return has_ended_ && engine_failure_ != nullptr; }

  OutputReport report() const;

 private:
  void serve(const MakeSink& make_sink, std::promise<void>& started);
  void deliver_all(LiveSink& sink);
  bool deliver_next(LiveSink& sink, const Shot& next);
  void wait_until_due(const Shot& next);
  void pass_time(LiveSink& sink);
  bool attempt(LiveSink& sink, const std::function<void()>& step);

  const std::string name_;
  const Supply supply_;
  const OnFrame on_frame_;
  OutputQueue queue_{supply_.pace};
  std::optional<Pacer> pacer_;
  LiveSink::Traits traits_;
  PictureFormat prepared_format_;
  std::stop_source unblock_;
  std::atomic<bool> is_up_ = false;
  std::atomic<bool> has_ended_ = false;
  bool is_hopeless_ = false;
  std::exception_ptr engine_failure_;

  mutable std::mutex mutex_;
  LiveSink* sink_ = nullptr;  // For prepare(), while it lives.
  StatsRecorder recorder_;
  std::int64_t lost_in_failures_ = 0;
  std::string failure_;  // The latest, until a frame gets through again.
  LiveSink::Loss loss_;
  std::jthread thread_;
};

}  // namespace undistort
