#include "pipeline/calibrate/capture/live_camera.h"

#include <spdlog/fmt/fmt.h>

#include "config/log.h"
#include "pipeline/calibrate/capture/cpu_start.h"
#include "pipeline/calibrate/capture/gray.h"
#include "pipeline/calibrate/capture/viewfinder.h"
#include "pipeline/calibrate/findings.h"
#include "pipeline/calibrate/view_choice.h"
#include "pipeline/live/connection.h"
#include "pipeline/live/input/live_source.h"
#include "pipeline/live/waiting.h"
#include "pipeline/run_together.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::size_t plenty_of_views = 25;
constexpr double search_period = 0.25;
// A pipe may hold a recording, which comes all at once. Its reader waits for a search after this many frames.
constexpr int most_piped_frames_per_search = 8;
constexpr double show_period = 1.0 / 30;
constexpr std::size_t most_sightings = 2000;  // Bounds a run that is left alone.

// Empty once there is enough.
std::string wish_of(const Footage& footage, const Sightings& views) {
  if (views.empty()) return "show it the board";
  const std::string bare = BoardCoverage(footage, views).corners_short_of(good_reach);
  if (!bare.empty()) return "move the board into " + bare;
  if (views.size() < plenty_of_views) return "move the board about, near and far";
  return is_tilted_enough(rough_camera(views, footage.size), views) ? "" : "tilt the board each way";
}

bool have_seen_together(const std::vector<Footage>& pair) {
  const auto is_shared = [&](const Sighting& left) {
    return std::ranges::count(pair[1].sightings, left.moment, &Sighting::moment) > 0;
  };
  return std::ranges::count_if(pair[0].sightings, is_shared) >= std::ptrdiff_t{3 * fewest_pair_moments};
}

class Filming {
 public:
  Filming(const Address& address, const CalibrateSettings& settings, const CalibrateControl& control, Survey& survey)
      : address_(address), settings_(settings), control_(control), survey_(survey) {
    live_.decoder = DecoderChoice::software;
    if (live_.display) viewfinder_.emplace(address.name());
  }

  void run() {
    const std::stop_callback on_stop(control_.stop, [this] { end_.request_stop(); });
    const FrameRing ring;
    SourceCounts counts;
    BackendStart backend = quiet_cpu_start();
    LiveSource source({address_, live_, live_.frame_size, ring, counts, end_.get_token()}, backend,
                      std::bind_front(&Filming::take_frame, this), [](const AVPacket&) {});
    // The window stays with the thread that made it.
    std::future<void> work = std::async(std::launch::async, [&] {
      run_together({[&] {
                      source.run();
                      const std::lock_guard lock(mutex_);
                      has_source_ended_ = true;
                      changed_.notify_all();
                    },
                    [&] {
                      search();
                      finish();
                    }},
                   end_);
    });
    try {
      show();
    } catch (...) {
      end_.request_stop();
      throw;
    }
    work.get();
  }

 private:
  void finish() { end_.request_stop(); }

  void take_frame(const DecodedFrame& decoded) {
    const cv::Mat gray = gray_of(*decoded.frame);
    const double sharpness = sharpness_of(gray);
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, end_.get_token(), [this] { return !is_pipe_waiting(); })) return;
    if (latest_.empty()) began_ = control_.clock();
    latest_ = gray;
    if (sharpest_.empty() || sharpness > sharpness_) std::tie(sharpest_, sharpness_) = std::pair(gray, sharpness);
    ++unsearched_frames_;
    changed_.notify_all();
  }

  bool is_pipe_waiting() const {
    return address_.kind() == Address::Kind::pipe && unsearched_frames_ >= most_piped_frames_per_search;
  }

  void search() {
    for (double due = 0;;) {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, end_.get_token(), std::chrono::duration<double>(std::max(0.0, due - control_.clock())),
                        [this] { return is_pipe_waiting() || has_source_ended_; });
      const double now = control_.clock();
      const double seconds = now - began_;
      if (end_.stop_requested() || (live_.duration && seconds > *live_.duration)) return;
      due = now + search_period;
      const cv::Mat gray = std::exchange(sharpest_, {});
      if (gray.empty() && has_source_ended_) return;
      unsearched_frames_ = 0;
      changed_.notify_all();
      lock.unlock();
      if (gray.empty()) continue;
      const std::string input = address_.name().string();
      survey_.add({{input, fmt::format("{} at {:.2f} s", input, seconds), gray}}, false);
      if (!wants_more()) return;
    }
  }

  bool wants_more() {
    std::string advice;
    std::vector<cv::Point2f> seen;
    float left_edge = 0;
    for (const Footage& footage : survey_.footage()) {
      if (footage.sightings.size() > most_sightings) return false;
      const Sightings views = choose_views(footage.sightings, footage.size);
      const std::string wish = advice.empty() ? wish_of(footage, views) : "";
      const char* whose = !settings_.stereo ? "" : left_edge == 0 ? "left camera: " : "right camera: ";
      if (!wish.empty())
        advice = fmt::format("{}{} view{}; {}", whose, views.size(), views.size() == 1 ? "" : "s", wish);
      for (const Sighting& view : views) {
        for (const cv::Point2f pixel : view.pixels) seen.emplace_back(pixel.x + left_edge, pixel.y);
      }
      left_edge += static_cast<float>(footage.size.width);
    }
    if (advice.empty() && settings_.stereo && !have_seen_together(survey_.footage())) {
      advice = "show the board to both cameras at once";
    }
    if (control_.on_advice && !advice.empty()) control_.on_advice(advice);
    if (advice.empty()) logger().info("the camera has seen enough of the board");
    const std::lock_guard lock(mutex_);
    overlay_ = {std::move(seen), advice};
    return !advice.empty();
  }

  void show() {
    while (viewfinder_ && sleep_unless_stopped(show_period, end_.get_token())) {
      std::unique_lock lock(mutex_);
      const cv::Mat gray = latest_;
      const Viewfinder::Overlay overlay = overlay_;
      lock.unlock();
      if (!gray.empty() && !viewfinder_->show(gray, overlay)) finish();
    }
  }

  const Address& address_;
  const CalibrateSettings& settings_;
  const CalibrateControl& control_;
  Survey& survey_;
  LiveSettings live_ = settings_.live;
  std::optional<Viewfinder> viewfinder_;
  std::stop_source end_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  double began_ = control_.clock();  // Until the first frame comes.
  bool has_source_ended_ = false;
  int unsearched_frames_ = 0;
  cv::Mat latest_;
  cv::Mat sharpest_;  // Since the last search.
  double sharpness_ = 0;
  Viewfinder::Overlay overlay_;
};

}  // namespace

void survey_live_camera(const Address& address, const CalibrateSettings& settings, const CalibrateControl& control,
                        Survey& survey) {
  check_live_times(settings.live);
  if (address.kind() == Address::Kind::network) check_url(address, settings.live.network, false);
  Filming(address, settings, control, survey).run();
}

}  // namespace undistort
