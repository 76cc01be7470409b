#include "pipeline/batch/dispatcher.h"

#include <poll.h>

#include <algorithm>
#include <deque>
#include <list>

#include "pipeline/batch/batch_log.h"
#include "pipeline/batch/file_cost.h"
#include "pipeline/batch/free_memory.h"
#include "pipeline/batch/worker.h"
#include "pipeline/engine.h"
#include "warp/error.h"
#include "warp/stopwatch.h"
#include "warp/thread_pool.h"

namespace undistort {
namespace {

struct RunningFile {
  FileCost cost;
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

class Dispatcher {
 public:
  Dispatcher(BatchPlan& plan, const BatchSettings& settings, const OutputFolder& folder, const BatchControl& control)
      : plan_(plan), settings_(settings), folder_(folder), control_(control), largest_frames_(plan.treatments.size()) {}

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
      listen();
      end_hung_workers();
      show_progress();
    }
    if (report_.interrupted) stop_workers();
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
      return std::tuple(file.kind == MediaKind::other, file.kind == MediaKind::video ? -file.bytes : 0, file.treatment);
    });
    progress_.expected_files = std::ssize(waiting_);
  }

  void start(WorkerSlot& slot) {
    slot = {slot.engine};
    slot.process = std::make_unique<WorkerProcess>(WorkerSetup{plan_, folder_, backend_, slot.engine});
  }

  // A worker may have finished files that it has not yet told of.
  void stop_workers() {
    for (const WorkerSlot& slot : slots_) slot.process->kill();
    for (const WorkerSlot& slot : slots_) slot.process->end();
    const Journals journals(folder_.path() / batch_state_folder);
    for (const WorkerSlot& slot : slots_) {
      for (const auto& [index, running] : slot.running) {
        const BatchFile& file = plan_.files[index];
        const JournalEntry* entry = journals.find(file.name);
        if (entry == nullptr || entry->generation <= file.generation) continue;
        if (!std::filesystem::exists(folder_.path() / file.name)) continue;
        conclude(index, {entry->damage.empty() ? FileStatus::done : FileStatus::damaged, entry->damage, entry->cameras,
                         entry->frames});
      }
    }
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

  FileCost cost_of(std::size_t index, const WorkerSlot& slot) const {
    constexpr Size usual_frame{4000, 3000};
    const BatchFile& file = plan_.files[index];
    const Treatment& treatment = plan_.treatments[file.treatment];
    const auto pixels = [](Size size) { return 1.0 * size.width * size.height; };
    const double seen = largest_frames_[file.treatment];
    const double source = seen > 0 ? seen : pixels(treatment.frame_size.value_or(usual_frame));
    return file_cost(file, std::max(source, pixels(treatment.settings.geometry.view.size.value_or(Size{}))),
                     {std::max(1, cores_ / static_cast<int>(slots_.size())), slot.has_nvjpeg, settings_.jobs});
  }

  void send(WorkerSlot& slot, std::deque<std::size_t>& queue, const RunningFile& file) {
    slot.running[queue.front()] = file;
    slot.process->channel().send(WorkerMessage::make, queue.front(), file.is_retry);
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
    while (!suspects_.empty() || !waiting_.empty()) {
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
      send(slot, queue, {cost, is_retry});
    }
  }

  void listen() {
    std::vector<pollfd> watched{{control_.interrupt, POLLIN}};
    for (const WorkerSlot& slot : slots_) watched.push_back({slot.process->channel().descriptor(), POLLIN});
    if (poll(watched.data(), watched.size(), 100) <= 0) return;
    report_.interrupted = watched[0].revents != 0;
    auto next = slots_.begin();
    for (std::size_t i = 1; i < watched.size() && !report_.interrupted; ++i) {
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
    const double now = steady_seconds();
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
        return conclude(message[1], message[2]);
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
    double& largest = largest_frames_[plan_.files[index].treatment];
    largest = std::max(largest, pixels);
    for (std::int64_t i = 0; i < outcome.frames; ++i) recorder_.add_frame(stats.stage_ms, 1000 * outcome.seconds);
    RunStats& total = report_.stats;
    total.decoder = stats.decoder;
    total.encoder = stats.encoder;
    total.dropped += stats.dropped;
    // A worker's counts run on from file to file.
    total.uploaded_bytes += stats.uploaded_bytes - std::exchange(slot.uploaded_bytes, stats.uploaded_bytes);
    total.downloaded_bytes += stats.downloaded_bytes - std::exchange(slot.downloaded_bytes, stats.downloaded_bytes);
  }

  void conclude(std::size_t index, FileOutcome outcome) {
    BatchFile& file = plan_.files[index];
    if (outcome.status == FileStatus::failed) {
      if (outcome.found_disk_full) report_.interrupted = report_.disk_is_full = true;
      if (!outcome.message.starts_with(file.input + ":")) outcome.message.insert(0, file.input + ": ");
      if (file.replaces) outcome.message += " (the earlier output is not replaced)";
    }
    file.is_made = outcome.status != FileStatus::failed;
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
  double last_watch_ = start_;
  std::deque<std::size_t> waiting_;
  std::deque<std::size_t> suspects_;    // They were running when a worker ended.
  std::vector<double> largest_frames_;  // In pixels, for each treatment.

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
