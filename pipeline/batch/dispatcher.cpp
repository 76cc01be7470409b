#include "pipeline/batch/dispatcher.h"

#include <poll.h>

#include <algorithm>
#include <deque>
#include <list>

#include "pipeline/batch/batch_log.h"
#include "pipeline/batch/file_cost.h"
#include "pipeline/batch/free_memory.h"
#include "pipeline/batch/publisher.h"
#include "pipeline/batch/worker.h"
#include "pipeline/engine.h"
#include "warp/error.h"
#include "warp/stopwatch.h"
#include "warp/thread_pool.h"

namespace undistort {
namespace {

struct RunningFile {
  FileCost cost;
  double pixels = 0;  // Of a frame, as the cost assumes.
  bool is_retry = false;
  double share_done = 0;
  double silent_seconds = 0;
};

// A worker's place, which outlasts its processes.
struct WorkerSlot {
  EngineSettings engine;
  std::unique_ptr<WorkerProcess> process;
  bool is_ready = false;
  bool has_nvjpeg = false;
  std::string last_words;
  bool blames_usage = false;
  std::map<std::size_t, RunningFile> running;
  std::int64_t uploaded_bytes = 0;  // By its present process.
  std::int64_t downloaded_bytes = 0;

  FileCost cost() const {
    FileCost total;
    for (const auto& [index, file] : running) total = {total.load + file.cost.load, total.memory + file.cost.memory};
    return total;
  }
};

FileOutcome failed_by(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    return FileOutcome::failed_by(error);
  }
}

class Dispatcher {
 public:
  Dispatcher(BatchPlan& plan, const BatchSettings& settings, const OutputFolder& folder, const BatchControl& control)
      : plan_(plan), settings_(settings), folder_(folder), control_(control), latest_pixels_(plan.treatments.size()) {}

  // A GPU takes a while to let go, so all are told first.
  ~Dispatcher() {
    for (const WorkerSlot& slot : slots_) {
      if (slot.process) slot.process->kill();
    }
  }

  BatchReport run() {
    queue_files();
    if (waiting_.empty()) return report_;
    EngineSettings engine = settings_.engine;
    for (const BatchGroup& group : settings_.groups) {
      engine = engine_settings({.engine = engine, .decoder = group.settings.decoder});
    }
    engine.expected_pixels = all_work_;
    engine.expected_files = static_cast<int>(std::min<std::int64_t>(progress_.expected_files, cores_));
    start(slots_.emplace_back(WorkerSlot{engine}));
    while (progress_.files < progress_.expected_files && !report_.interrupted) {
      hand_out();
      const auto is_busy = [](const WorkerSlot& slot) { return !slot.running.empty(); };
      publisher_.start_if_due(control_.clock(), std::ranges::any_of(slots_, is_busy));
      listen();
      end_hung_workers();
      show_progress();
    }
    if (report_.interrupted) stop_early();
    log_.finish();
    const RunStats timing = recorder_.summary();
    report_.stats.frames = timing.frames;
    report_.stats.stage_ms = timing.stage_ms;
    report_.stats.latency_p50_ms = timing.latency_p50_ms;
    report_.stats.latency_p99_ms = timing.latency_p99_ms;
    return report_;
  }

 private:
  // The longest videos go first, so that none is left to run alone, and a data set's own files last. Files that share a
  // map follow each other.
  void queue_files() {
    for (std::size_t i = 0; i < plan_.files.size(); ++i) {
      log_.tell_of(plan_.files[i]);
      if (plan_.files[i].outcome.status != FileStatus::pending) continue;
      waiting_.push_back(i);
      all_work_ += plan_.files[i].work();
    }
    std::ranges::stable_sort(waiting_, {}, [&](std::size_t i) {
      const BatchFile& file = plan_.files[i];
      return std::tuple(file.kind == MediaKind::other, file.kind == MediaKind::video ? -file.identity.bytes : 0,
                        file.treatment);
    });
    progress_.expected_files = std::ssize(waiting_);
  }

  void start(WorkerSlot& slot) {
    take_published();
    slot = {slot.engine};
    slot.process = std::make_unique<WorkerProcess>(
        WorkerSetup{plan_, folder_, backend_, slot.engine, settings_.overwrite, control_.clock});
  }

  // The files that are finished still take their names.
  void stop_early() {
    for (const WorkerSlot& slot : slots_) slot.process->kill();
    for (take_published(); !publisher_.is_idle(); take_published()) publisher_.start_if_due(control_.clock(), false);
    show_progress();
  }

  // Only a worker may ask CUDA how many GPUs there are.
  void start_other_workers(int gpus) {
    if (std::exchange(has_spread_, true)) return;
    const std::int64_t wanted = settings_.workers > 0 ? settings_.workers : gpus;
    for (int i = 1; i < std::min(wanted, progress_.expected_files); ++i) {
      EngineSettings engine = slots_.front().engine;
      if (gpus > 0) engine.gpu = i % gpus;
      start(slots_.emplace_back(WorkerSlot{engine}));
    }
  }

  // A guess, unless a worker has looked. A worker sends back a file that has more, so a low guess costs no memory.
  double pixels_of(std::size_t index) const {
    if (const auto known = known_pixels_.find(index); known != known_pixels_.end()) return known->second;
    constexpr Size usual_frame{4000, 3000};
    const std::size_t treatment = plan_.files[index].treatment;
    const Size expected = plan_.treatments[treatment].frame_size.value_or(usual_frame);
    return latest_pixels_[treatment] > 0 ? latest_pixels_[treatment] : 1.0 * expected.width * expected.height;
  }

  FileCost cost_of(std::size_t index, const WorkerSlot& slot) const {
    const BatchFile& file = plan_.files[index];
    const Size output = plan_.treatments[file.treatment].settings.geometry.view.size.value_or(Size{});
    return file_cost(file, std::max(pixels_of(index), 1.0 * output.width * output.height),
                     {std::max(1, cores_ / static_cast<int>(slots_.size())), slot.has_nvjpeg, settings_.jobs});
  }

  void send(WorkerSlot& slot, std::deque<std::size_t>& queue, const RunningFile& file) {
    slot.running[queue.front()] = file;
    slot.process->channel().send(WorkerMessage::make, queue.front(), file.pixels);
    queue.pop_front();
  }

  void hand_out() {
    // The first to be ready would take all of a few long videos.
    if (!has_begun_) {
      if (!std::ranges::all_of(slots_, &WorkerSlot::is_ready)) return;
      has_begun_ = true;
      report_.stats.startup_seconds = steady_seconds() - start_;
    }
    const auto load = [](const WorkerSlot& slot) { return slot.is_ready ? slot.cost().load : 2; };
    while ((!suspects_.empty() || !waiting_.empty()) && !publisher_.is_full()) {
      WorkerSlot& slot = *std::ranges::min_element(slots_, {}, load);
      if (!slot.is_ready) return;
      const bool is_retry = !suspects_.empty() && slot.running.empty();
      if (!is_retry && waiting_.empty()) return;
      std::deque<std::size_t>& queue = is_retry ? suspects_ : waiting_;
      FileCost cost = cost_of(queue.front(), slot);
      if (is_retry) cost.load = 1;
      double memory = 0;
      for (const WorkerSlot& other : slots_) memory += other.cost().memory;
      if (load(slot) + cost.load > 1 + 1e-9 || (memory > 0 && memory + cost.memory > memory_budget_)) return;
      send(slot, queue, {cost, pixels_of(queue.front()), is_retry});
    }
  }

  void listen() {
    std::vector<pollfd> watched{{control_.interrupt, POLLIN}, {publisher_.descriptor(), POLLIN}};
    for (const WorkerSlot& slot : slots_) watched.push_back({slot.process->channel().descriptor(), POLLIN});
    if (poll(watched.data(), watched.size(), 100) <= 0) return;
    report_.interrupted = watched[0].revents != 0;
    if (watched[1].revents != 0) take_published();
    auto next = slots_.begin();
    for (std::size_t i = 2; i < watched.size() && !report_.interrupted; ++i) {
      const auto slot = next++;
      if (watched[i].revents == 0) continue;
      if (const std::optional<nlohmann::json> message = slot->process->channel().receive()) {
        take(*slot, *message);
      } else {
        replace(slot);
      }
    }
  }

  // Their files are then tried again singly, as after a crash.
  void end_hung_workers() {
    const double now = control_.clock();
    // A longer step means that the whole batch was suspended.
    const double step = std::min(now - std::exchange(last_watch_, now), 0.2);
    for (WorkerSlot& slot : slots_) {
      for (auto& [index, file] : slot.running) {
        file.silent_seconds += step;
        if (file.silent_seconds <= settings_.timeout) continue;
        slot.last_words = fmt::format("no frame for {} s; see --timeout", settings_.timeout);
        slot.process->kill();
      }
    }
  }

  void take(WorkerSlot& slot, const nlohmann::json& message) {
    switch (message[0].get<WorkerMessage>()) {
      case WorkerMessage::gpus:
        return start_other_workers(message[1]);
      case WorkerMessage::ready:
        report_.stats.backend = message[1];
        // Its successors must not fall back to the CPU.
        if (report_.stats.backend == "cuda") slot.engine.backend = BackendChoice::cuda;
        slot.is_ready = true;
        slot.has_nvjpeg = message[2];
        return;
      case WorkerMessage::log:
        return log_.relay(message[1], message[2]);
      case WorkerMessage::progress: {
        RunningFile& file = slot.running.at(message[1]);
        file.silent_seconds = 0;
        file.share_done = std::min(message[2].get<double>(), 1.0);
        return;
      }
      case WorkerMessage::made:
        count(slot, message[1], message[2], message[3], message[4]);
        slot.running.erase(message[1].get<std::size_t>());
        return take_made(message[1], message[2], message[5]);
      case WorkerMessage::too_large: {
        const std::size_t index = message[1];
        known_pixels_[index] = latest_pixels_[plan_.files[index].treatment] = message[2];
        (slot.running.extract(index).mapped().is_retry ? suspects_ : waiting_).push_front(index);
        return;
      }
      case WorkerMessage::ending:
        slot.last_words = message[1];
        slot.blames_usage = message[2];
        return;
      case WorkerMessage::make:
        return;
    }
  }

  void count(WorkerSlot& slot, std::size_t index, const FileOutcome& outcome, const RunStats& stats, double pixels) {
    if (outcome.frames == 0) return;
    latest_pixels_[plan_.files[index].treatment] = pixels;
    for (std::int64_t i = 0; i < outcome.frames; ++i) recorder_.add_frame(stats.stage_ms, 1000 * outcome.seconds);
    RunStats& total = report_.stats;
    total.decoder = stats.decoder;
    total.encoder = stats.encoder;
    total.dropped += stats.dropped;
    // A worker's counts run on from file to file.
    total.uploaded_bytes += stats.uploaded_bytes - std::exchange(slot.uploaded_bytes, stats.uploaded_bytes);
    total.downloaded_bytes += stats.downloaded_bytes - std::exchange(slot.downloaded_bytes, stats.downloaded_bytes);
  }

  void take_made(std::size_t index, FileOutcome outcome, const InputIdentity& input) {
    log_.leave_to_report(outcome.omissions);
    if (outcome.status == FileStatus::failed) return conclude(index, std::move(outcome));
    const BatchFile& file = plan_.files[index];
    const JournalEntry entry{.generation = file.generation + 1,
                             .origin = file.origin,
                             .fingerprint = file.fingerprint,
                             .frames = outcome.frames,
                             .cameras = outcome.cameras,
                             .damage = outcome.message,
                             .omissions = outcome.omissions,
                             .input = input};
    publisher_.add({index, {file.name, entry}, file.replaces}, control_.clock());
    unpublished_[index] = std::move(outcome);
    finished_work_ += file.work();
  }

  void take_published() {
    const Publisher::Group group = publisher_.finish_group();
    for (const FinishedFile& file : group.files) {
      FileOutcome outcome = std::move(unpublished_.extract(file.number).mapped());
      plan_.files[file.number].is_made = file.has_name;
      if (const std::exception_ptr failure = file.failure ? file.failure : group.failure) outcome = failed_by(failure);
      finished_work_ -= plan_.files[file.number].work();  // It counted when it was made, and is about to again.
      conclude(file.number, std::move(outcome));
    }
    if (group.failure && report_.stopped_by.empty()) report_.stopped_by = "a fault of the output folder";
    if (group.failure) report_.interrupted = true;
  }

  void conclude(std::size_t index, FileOutcome outcome) {
    BatchFile& file = plan_.files[index];
    if (outcome.status == FileStatus::failed) {
      if (outcome.found_disk_full) {
        report_.interrupted = true;
        report_.stopped_by = "a full disk";
      }
      if (!outcome.message.starts_with(file.input + ":")) outcome.message.insert(0, file.input + ": ");
      if (file.is_made) {
        outcome.message += " (the output has its name, and the next run enters it in the journal)";
      } else if (file.replaces) {
        outcome.message += " (the earlier output is not replaced)";
      }
    }
    file.outcome = std::move(outcome);
    log_.tell_of(file);
    ++progress_.files;
    finished_work_ += file.work();
  }

  void replace(std::list<WorkerSlot>::iterator slot) {
    const std::string ending = slot->process->end();
    const std::string reason = slot->last_words.empty() ? ending : slot->last_words;
    if (!slot->is_ready) return retire(slot, reason);
    for (const auto& [index, file] : slot->running) {
      std::error_code ignored;
      std::filesystem::remove(folder_.working_path(index), ignored);
      if (file.is_retry) {
        conclude(index, {FileStatus::failed, "it ends the worker that corrects it (" + reason + ")"});
      } else {
        suspects_.push_back(index);
      }
    }
    if (!slot->running.empty() && !slot->running.begin()->second.is_retry) {
      logger().warn("a worker ended ({}); its unfinished files are tried again, one at a time", reason);
    }
    start(*slot);
  }

  // It could not start, so another would not.
  void retire(std::list<WorkerSlot>::iterator slot, const std::string& reason) {
    if (slot->blames_usage) throw UsageError(reason);
    if (slots_.size() == 1) throw Error("cannot start a worker: " + reason);
    logger().warn("going on without a worker that cannot start: {}", reason);
    slots_.erase(slot);
  }

  void show_progress() {
    if (!control_.on_progress || !has_begun_) return;
    double work = finished_work_;
    for (const WorkerSlot& slot : slots_) {
      for (const auto& [index, file] : slot.running) work += file.share_done * plan_.files[index].work();
    }
    progress_.share = work / all_work_;
    control_.on_progress(progress_);
  }

  BatchPlan& plan_;
  const BatchSettings& settings_;
  const OutputFolder& folder_;
  const BatchControl& control_;
  const BackendFactory backend_ = control_.backend ? control_.backend : make_backend;
  const double start_ = steady_seconds();
  const int cores_ = available_cores();
  const double memory_budget_ = static_cast<double>(settings_.memory > 0 ? settings_.memory : free_memory() / 2);

  std::list<WorkerSlot> slots_;
  bool has_spread_ = false;
  bool has_begun_ = false;
  double last_watch_ = control_.clock();
  std::deque<std::size_t> waiting_;
  std::deque<std::size_t> suspects_;            // They were running when a worker ended.
  std::vector<double> latest_pixels_;           // Of a frame, for each treatment.
  std::map<std::size_t, double> known_pixels_;  // Of the files that were sent back.
  std::map<std::size_t, FileOutcome> unpublished_;
  Publisher publisher_{folder_};

  double all_work_ = 0;
  double finished_work_ = 0;
  BatchProgress progress_;
  BatchLog log_;
  StatsRecorder recorder_;
  BatchReport report_;
};

}  // namespace

BatchReport dispatch_files(BatchPlan& plan, const BatchSettings& settings, const OutputFolder& folder,
                           const BatchControl& control) {
  return Dispatcher(plan, settings, folder, control).run();
}

}  // namespace undistort
