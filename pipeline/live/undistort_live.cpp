#include "pipeline/live/undistort_live.h"

#include <algorithm>
#include <deque>
#include <iostream>
#include <set>

#include "config/log.h"
#include "pipeline/display/window_sink.h"
#include "pipeline/encode/sink.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/compat.h"
#include "pipeline/ffmpeg/log_watch.h"
#include "pipeline/live/connection.h"
#include "pipeline/live/file_watch.h"
#include "pipeline/live/input/live_source.h"
#include "pipeline/live/output/live_output.h"
#include "pipeline/live/shortfalls.h"
#include "pipeline/live/waiting.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

constexpr double watch_period = 0.1;
// Seconds that outputs get for what is queued: those that may drop frames, and all after an interruption.
constexpr double grace_at_end = 2;
constexpr double grace_on_stop = 0.25;
constexpr double grace_after_cut = 0.4;

void check_live_settings(const LiveSettings& settings) {
  check_live_times(settings);
  if (settings.outputs.empty() && !settings.display) throw UsageError("give an output with -o, or --display");

  OutputClaims claims;
  claims.claim(settings.stats);
  bool records = false;
  for (const std::string& output : settings.outputs) {
    const Address address(output);
    if (address.kind() != Address::Kind::network) claims.claim(address.path());
    records |= address.kind() == Address::Kind::file && !is_null_output(address.path());
  }
  if (settings.segment && !records) throw UsageError("--segment needs a file to record to");
}

// Paths are hidden, so URLs on one server are told apart by their place among the outputs.
std::vector<Address> output_addresses(const LiveSettings& settings) {
  std::vector<Address> addresses(settings.outputs.begin(), settings.outputs.end());
  std::multiset<std::string> names{Address(settings.source).name()};
  for (const Address& address : addresses) names.insert(address.name());
  int number = 0;
  for (Address& address : addresses) {
    ++number;
    if (address.kind() != Address::Kind::network || names.count(address.name()) == 1) continue;
    address.add_to_name(fmt::format(" (output {})", number));
  }
  return addresses;
}

std::vector<std::filesystem::path> live_inputs(const LiveSettings& settings, const Corrector& corrector) {
  std::vector<std::filesystem::path> inputs = corrector.input_files();
  inputs.insert(inputs.end(), settings.other_inputs.begin(), settings.other_inputs.end());
  inputs.emplace_back(is_standard_stream(settings.source) ? "/dev/stdin" : settings.source);
  return inputs;
}

class LiveRun {
 public:
  LiveRun(const LiveSettings& settings, const LiveControl& control)
      : settings_(settings),
        control_(control),
        address_(settings.source),
        calibration_watch_(settings.geometry.files()),
        corrector_(settings.geometry),
        rules_(settings.overwrite, live_inputs(settings, corrector_)),
        backend_(make_backend, engine_settings(settings)),
        source_({address_, settings, settings.frame_size ? settings.frame_size : corrector_.natural_size(), ring_,
                 counts_, end_.get_token()},
                backend_, std::bind_front(&LiveRun::take_frame, this), std::bind_front(&LiveRun::take_sound, this)) {}

  LiveReport run() {
    if (address_.kind() == Address::Kind::network) check_url(address_, settings_.network, false);
    // Now, rather than after days.
    if (!settings_.stats.empty() && is_file_output(settings_.stats)) const OutputFile trial(settings_.stats, rules_);
    make_outputs();
    backend_.expect(std::numeric_limits<double>::infinity());
    ring_.attach(backend_.get());
    gpu_ = backend_.get().gpu();
    backend_name_ = backend_.get().name();

    std::future<void> capture = std::async(std::launch::async, [this] {
      const std::shared_ptr<void> ends_run(nullptr, [this](void*) { end_.request_stop(); });
      source_.run();
    });
    {
      const std::shared_ptr<void> ends_capture(nullptr, [this](void*) { end_.request_stop(); });
      supervise();
    }
    capture.wait();
    ended_ = steady_seconds();
    source_ending_ = source_ending();
    const bool have_ended = end_outputs();
    if (pace_.was_ever_ahead()) ended_ = steady_seconds();  // Stored data is read long before it is written.
    capture.get();
    if (!have_ended && control_.on_stuck) control_.on_stuck(conclude());
    for (LiveOutput& output : outputs_) output.finish();
    if (frames_ == 0 && !is_interrupted() && has_outputs_left_) {
      throw Error(address_.name().string() + ": has sent no frame within --duration");
    }
    return conclude();
  }

 private:
  bool is_interrupted() const { return control_.stop.stop_requested() || was_quit_; }

  SourceEnding source_ending() const {
    using enum SourceEnding::Cause;
    const bool has_end = source_.is_stored_or_piped();
    // A replay pauses wherever its frames do.
    const bool may_be_silent = frames_ == 0 || (pace_.is_replay() && counts_.damaged == damaged_at_last_frame_);
    return {.name = is_standard_stream(address_.name()) ? "standard input" : address_.name(),
            .cause = !has_outputs_left_ ? outputs
                     : is_interrupted() ? interruption
                     : is_overdue_      ? overdue
                                        : played_out,
            .is_pipe = address_.kind() == Address::Kind::pipe,
            .has_end = has_end,
            .was_stored = has_end && pace_.was_ever_ahead(),
            .fits = size_fits_,
            .silence = may_be_silent ? 0 : steady_seconds() - last_frame_at_,
            .frame_period = 1 / av_q2d(source_.info().frame_rate),
            .timeout = settings_.network.timeout};
  }

  LiveReport conclude() {
    LiveReport report = report_with(overall_);
    // Stored data may have been read to its end long before.
    if (is_interrupted() && source_ending_.cause == SourceEnding::Cause::played_out) {
      source_ending_.cause = SourceEnding::Cause::interruption;
      source_ending_.silence = 0;
    }
    report.shortfalls = find_shortfalls(source_ending_, report);
    if (settings_.stats.empty() || std::exchange(has_written_stats_, true)) return report;
    if (is_standard_stream(settings_.stats)) {
      std::cout << live_stats_json(report) << std::flush;
    } else {
      OutputFile file(settings_.stats, rules_);
      file.write(live_stats_json(report));
      file.commit();
    }
    return report;
  }

  void make_outputs() {
    const LiveOutput::OnFrame count = [this](const StageMilliseconds& costs, double delay_ms) {
      const std::lock_guard lock(counting_);
      overall_.add_frame(costs, delay_ms);
      recent_.add_frame(costs, delay_ms);
    };
    // An output that has no reader yet must not hold the others back for ever.
    const bool is_alone = settings_.outputs.size() + (settings_.display ? 1 : 0) == 1;
    const LiveOutput::Supply supply{
        pace_, is_alone ? std::numeric_limits<double>::infinity() : settings_.network.timeout, end_.get_token()};
    for (const Address& address : output_addresses_) {
      const auto make_sink = [&](std::stop_token unblock) {
        return make_live_sink({address, settings_, rules_, source_.info(), std::move(unblock)});
      };
      if (outputs_.emplace_back(address.name(), supply, make_sink, count).is_recording()) pace_.expect_recording();
    }
    if (!settings_.display) return;
    const auto quit = [this] {
      was_quit_ = true;
      end_.request_stop();
    };
    const auto make_window = [&](const std::stop_token& /*unblock*/) {
      return std::make_unique<WindowSink>(address_.name(), settings_.geometry, quit);
    };
    outputs_.emplace_back("window", supply, make_window, count);
  }

  // Builds the maps and the buffers that the outputs will need.
  void rehearse(Optics& optics, const AVFrame& frame) {
    optics.check_fit(size_of(frame));
    for (const LiveOutput& output : outputs_) {
      if (output.prepared_format().pixels != AV_PIX_FMT_NONE) optics.correct(frame, output.prepared_format());
    }
  }

  void start_outputs(DecodedFrame& first) {
    const AVFrame& frame = *first.frame;
    const auto optics = std::make_shared<Optics>(corrector_, settings_.engine, backend_.get(), ring_,
                                                 source_.info().shape_of(frame), judge_);
    const Shot shot(clone_frame(frame), optics, 0, 0);
    for (LiveOutput& output : outputs_) output.prepare(shot);
    rehearse(*optics, frame);
    logger().info("{}: reading {} {}", address_.name().string(), to_string(size_of(frame)),
                  avcodec_get_name(source_.info().codec));
    first_time_ = frame.pts;
    first.arrived = steady_seconds();
    first.decode_ms = 0;

    const std::lock_guard lock(optics_mutex_);
    optics_ = optics;
    decoder_name_ = source_.info().decoder;
    started_ = first.arrived;
  }

  void take_frame(DecodedFrame decoded) {
    if (is_past_duration_) return;
    last_frame_at_ = std::numeric_limits<double>::infinity();
    pass_on(std::move(decoded));
    last_frame_at_ = steady_seconds();
    damaged_at_last_frame_ = counts_.damaged;
  }

  void pass_on(DecodedFrame decoded) {
    judge_->filter_for(*decoded.frame);  // Here, where its question ends the run and not just one output.
    if (frames_ == 0) start_outputs(decoded);
    const AVFrame& frame = *decoded.frame;
    if (settings_.duration && (frame.pts - first_time_ + 0.5 * frame_duration(frame)) * 1e-6 > *settings_.duration &&
        frames_ > 0) {
      is_past_duration_ = true;
      end_.request_stop();
      return;
    }
    std::unique_lock lock(optics_mutex_);
    const auto shot =
        std::make_shared<const Shot>(std::move(decoded.frame), optics_, decoded.arrived, decoded.decode_ms);
    lock.unlock();
    if (!fits(*shot)) {
      ++wrong_size_;
      return;
    }
    for (LiveOutput& output : outputs_) output.push(shot);
    ++frames_;
    lock.lock();
    latest_ = clone_frame(*shot->source);
  }

  bool fits(const Shot& shot) {
    const Size size = size_of(*shot.source);
    if (size == checked_size_ && shot.optics == checked_optics_.lock()) return size_fits_;
    checked_size_ = size;
    checked_optics_ = shot.optics;
    try {
      shot.optics->check_fit(size);
      size_fits_ = true;
    } catch (const UsageError& misfit) {
      logger().error("{}; dropping frames until they fit again", misfit.what());
      size_fits_ = false;
    }
    return size_fits_;
  }

  void take_sound(const AVPacket& packet) {
    if (settings_.duration && (packet.pts - first_time_) * 1e-6 >= *settings_.duration) return;
    for (LiveOutput& output : outputs_) output.push_sound(packet);
  }

  // The frames' own times end the run sooner, unless the source has stalled. Stored data takes as long as its outputs.
  bool has_outlasted_duration(double now) const {
    const double timeout = settings_.network.timeout;
    if (!settings_.duration || pace_.is_replay()) return false;
    if (started_ == 0) return now - created_ - timeout > *settings_.duration && now > last_frame_at_;
    const bool is_stored = pace_.was_ever_ahead() || pace_.keeps(now);
    return now - started_ - 0.5 > *settings_.duration && (!is_stored || now - last_frame_at_ > timeout);
  }

  void supervise() {
    double last_status = steady_seconds();
    std::int64_t last_frames = 0;
    while (sleep_unless_stopped(watch_period, end_.get_token())) {
      has_outputs_left_ = !std::ranges::all_of(outputs_, &LiveOutput::has_ended);
      if (!has_outputs_left_ || std::ranges::any_of(outputs_, &LiveOutput::has_engine_failure)) return;
      const double now = steady_seconds();
      is_overdue_ = has_outlasted_duration(now);
      if (is_overdue_) return;
      if (frames_ > 0 && calibration_watch_.has_settled_change()) reload();

      if (!control_.on_status || now - last_status < 1) continue;
      const std::int64_t frames = frames_;
      control_.on_status(report_with(recent_), (frames - last_frames) / (now - std::max(last_status, started_.load())));
      const std::lock_guard lock(counting_);
      recent_ = {};
      last_status = now;
      last_frames = frames;
    }
  }

  // Frames flow through the old map while the new one is built.
  void reload() {
    std::unique_lock lock(optics_mutex_);
    if (!latest_) return;
    const std::shared_ptr<Optics> old = optics_;
    const FramePtr frame = clone_frame(*latest_);
    lock.unlock();
    const std::string name = corrector_.input_files().front();
    try {
      const std::shared_ptr<Optics> optics = old->with(Corrector(settings_.geometry));
      if (optics->output_size() != old->output_size()) {
        throw UsageError(fmt::format("{}: would change the output from {} to {}", name, to_string(old->output_size()),
                                     to_string(optics->output_size())));
      }
      rehearse(*optics, *frame);
      lock.lock();
      optics_ = optics;
      lock.unlock();
      ++reloads_;
      logger().info("{}: has changed, and is in use", name);
    } catch (const Error& refusal) {
      logger().error("{}; the old calibration stays", refusal.what());
    }
  }

  // False if one is stuck. Recordings get all the time that they need.
  bool end_outputs() {
    const auto end_sound_if_cut_short = [this] {
      if (!is_interrupted() || !(pace_.is_replay() || pace_.is_ahead())) return;
      for (LiveOutput& output : outputs_) output.end_sound_with_frames();
    };
    end_sound_if_cut_short();
    for (LiveOutput& output : outputs_) output.close();
    double deadline = steady_seconds() + grace_at_end;
    while (!std::ranges::all_of(outputs_, &LiveOutput::has_ended)) {
      const double now = steady_seconds();
      if (is_interrupted()) {
        deadline = std::min(deadline, now + grace_on_stop);
      } else if (std::ranges::any_of(outputs_, &LiveOutput::is_awaited)) {
        deadline = now + grace_at_end;
      }
      if (now > deadline) break;
      sleep_unless_stopped(0.005, {});
    }
    end_sound_if_cut_short();
    for (LiveOutput& output : outputs_) output.cut_off();
    deadline = steady_seconds() + grace_after_cut;
    while (!std::ranges::all_of(outputs_, &LiveOutput::has_ended)) {
      const auto is_safe = [](const LiveOutput& output) { return output.has_ended() || !output.is_recording(); };
      if (steady_seconds() > deadline && std::ranges::all_of(outputs_, is_safe)) return false;
      sleep_unless_stopped(0.005, {});
    }
    return true;
  }

  LiveReport report_with(const StatsRecorder& delays) {
    const std::scoped_lock lock(counting_, optics_mutex_);
    LiveReport report{.stats = delays.summary(),
                      .drops = {counts_.lost, counts_.undecodable, counts_.skipped, wrong_size_},
                      .damaged = counts_.damaged,
                      .reconnections = counts_.reconnections,
                      .reloads = reloads_,
                      .is_connected = source_.is_connected()};
    for (const LiveOutput& output : outputs_) {
      const OutputReport& own = report.outputs.emplace_back(output.report());
      report.drops.slow_output += own.dropped_as_slow;
      report.drops.output_down += own.dropped_while_down;
      report.drops.file_lost += own.lost_with_files;
    }
    RunStats& stats = report.stats;
    stats.backend = backend_name_;
    stats.decoder = decoder_name_;
    stats.frames = frames_;
    stats.dropped = report.drops.total();
    if (started_ > 0) {
      stats.startup_seconds = started_ - created_;
      stats.seconds = ended_.value_or(steady_seconds()) - started_;
    }
    if (gpu_ != nullptr) {
      stats.uploaded_bytes = gpu_->traffic.uploaded;
      stats.downloaded_bytes = gpu_->traffic.downloaded;
    }
    return report;
  }

  const LiveSettings& settings_;
  const LiveControl& control_;
  const double created_ = steady_seconds();
  std::stop_source end_;
  const std::stop_callback<std::function<void()>> on_stop_{control_.stop, [this] { end_.request_stop(); }};
  const Address address_;
  FileWatch calibration_watch_;  // Before the files are read, so that no change is missed.
  const Corrector corrector_;
  const std::shared_ptr<ContentJudge> judge_ =
      std::make_shared<ContentJudge>(settings_.engine.sampling, corrector_, address_.name());
  const OutputRules rules_;
  BackendStart backend_;
  const Gpu* gpu_ = nullptr;
  std::string backend_name_;
  FrameRing ring_;
  SourceCounts counts_;
  LiveSource source_;
  SourcePace& pace_ = source_.pace();

  // For take_frame().
  std::int64_t first_time_ = 0;
  Size checked_size_;
  std::weak_ptr<Optics> checked_optics_;
  bool size_fits_ = true;
  bool is_past_duration_ = false;
  std::int64_t damaged_at_last_frame_ = 0;
  std::atomic<double> last_frame_at_ = 0;  // Infinite while a frame is being passed on.

  std::mutex optics_mutex_;
  std::shared_ptr<Optics> optics_;
  FramePtr latest_;
  std::string decoder_name_;

  std::mutex counting_;
  StatsRecorder overall_;
  StatsRecorder recent_;
  std::atomic<double> started_ = 0;
  std::optional<double> ended_;
  std::atomic<std::int64_t> frames_ = 0;
  std::atomic<std::int64_t> wrong_size_ = 0;
  std::int64_t reloads_ = 0;
  std::atomic<bool> was_quit_ = false;
  bool has_outputs_left_ = true;
  bool is_overdue_ = false;
  SourceEnding source_ending_;
  bool has_written_stats_ = false;

  const std::vector<Address> output_addresses_ = output_addresses(settings_);
  std::deque<LiveOutput> outputs_;
};

}  // namespace

LiveReport undistort_live(const LiveSettings& settings, const LiveControl& control) {
  capture_ffmpeg_log();
  check_live_settings(settings);
  return LiveRun(settings, control).run();
}

}  // namespace undistort
