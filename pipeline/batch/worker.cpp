#include "pipeline/batch/worker.h"

#include <malloc.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <thread>

#include "config/log.h"
#include "pipeline/batch/file_maker.h"
#include "pipeline/bounded_queue.h"
#include "warp/error.h"

namespace undistort {
namespace {

std::string fit_for_channel(std::string_view text) {
  return std::string(text.substr(0, WorkerChannel::max_text_bytes));
}

std::vector<std::string> fit_for_channel(const std::vector<std::string>& lines) {
  constexpr std::size_t most_lines = 64;
  std::vector<std::string> fitting;
  std::size_t room = WorkerChannel::max_text_bytes;
  for (std::size_t i = 0; i < std::min(lines.size(), most_lines) && room > 0; ++i) {
    room -= fitting.emplace_back(lines[i].substr(0, room)).size();
  }
  return fitting;
}

// The batch prints for all, so that lines and the progress bar do not mix.
class ChannelSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit ChannelSink(const WorkerChannel& channel) : channel_(channel) {}

 private:
  void sink_it_(const spdlog::details::log_msg& line) override {  // NOLINT(readability-identifier-naming)
    channel_.send(WorkerMessage::log, line.level, fit_for_channel({line.payload.data(), line.payload.size()}));
  }
  void flush_() override {}  // NOLINT(readability-identifier-naming)

  const WorkerChannel& channel_;
};

// Otherwise the memory for each file's bytes would go back to the kernel, and be faulted in again for the next.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

class Worker {
 public:
  Worker(const WorkerSetup& setup, WorkerChannel& channel) : setup_(setup), channel_(channel) {}

  [[noreturn]] void serve() {
    try {
      start();
      while (const std::optional<nlohmann::json> message = channel_.receive()) {
        if (++busy_ > threads_.size()) threads_.emplace_back([this] { work(); });
        orders_.push({message->at(1), message->at(2)});
      }
    } catch (const std::exception& error) {
      give_up(error.what(), dynamic_cast<const UsageError*>(&error) != nullptr);
    }
    _exit(0);
  }

 private:
  struct Order {
    std::size_t index;
    double most_pixels;
  };

  void start() {
    logger().sinks() = {std::make_shared<ChannelSink>(channel_)};
    keep_freed_memory();
    const EngineSettings& engine = setup_.engine;
    const bool may_spread = engine.backend != BackendChoice::cpu && engine.gpu < 0 && !is_too_short_for_gpu(engine);
    channel_.send(WorkerMessage::gpus, may_spread ? count_gpus() : 0);
    backend_ = setup_.backend(engine);
    maker_.emplace(setup_.plan, setup_.folder, backend_, setup_.overwrite);
    const bool has_jpeg = std::ranges::count(setup_.plan.files, MediaKind::jpeg, &BatchFile::kind) > 0;
    channel_.send(WorkerMessage::ready, backend_->name(),
                  has_jpeg && backend_->gpu() != nullptr && backend_->gpu()->jpeg() != nullptr);
  }

  [[noreturn]] void give_up(std::string_view reason, bool is_usage_error = false) const {
    channel_.send(WorkerMessage::ending, fit_for_channel(reason), is_usage_error);
    _exit(1);
  }

  // After an illegal access, every call to CUDA fails until the process ends.
  bool has_lost_gpu() const {
    try {
      if (Gpu* gpu = backend_->gpu()) gpu->free_bytes();
      return false;
    } catch (const Error&) {
      return true;
    }
  }

  MadeFile attempt(Order order) {
    const auto on_progress = [this, order, sent = setup_.clock()](Progress progress) mutable {
      if (setup_.clock() < sent + 0.1) return;
      sent = setup_.clock();
      const double share = progress.expected_frames > 0 ? 1.0 * progress.frames / progress.expected_frames : 0;
      channel_.send(WorkerMessage::progress, order.index, share);
    };
    try {
      return maker_->make(order.index, order.most_pixels, on_progress);
    } catch (const std::bad_alloc&) {
      give_up("out of memory");
    } catch (const GpuMemoryFull& error) {
      give_up(error.what());
    } catch (const std::exception& error) {
      if (has_lost_gpu()) give_up(error.what());  // That need not be this file's fault.
      std::error_code ignored;
      std::filesystem::remove(setup_.folder.working_path(order.index), ignored);
      return {FileOutcome::failed_by(error)};
    }
  }

  void work() {
    while (const std::optional<Order> order = orders_.pop()) {
      try {
        MadeFile made = attempt(*order);
        made.outcome.message = fit_for_channel(made.outcome.message);
        made.outcome.omissions = fit_for_channel(made.outcome.omissions);
        --busy_;
        channel_.send(WorkerMessage::made, order->index, made.outcome, made.stats, made.frame_pixels, made.input);
      } catch (const FramesTooLarge& frames) {
        --busy_;
        channel_.send(WorkerMessage::too_large, order->index, frames.pixels);
      }
    }
  }

  const WorkerSetup& setup_;
  WorkerChannel& channel_;
  std::shared_ptr<Backend> backend_;
  std::optional<FileMaker> maker_;
  BoundedQueue<Order> orders_{SIZE_MAX, {}};
  std::atomic<std::size_t> busy_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace

WorkerProcess::WorkerProcess(const WorkerSetup& setup, std::pair<WorkerChannel, WorkerChannel> ends)
    : channel_(std::move(ends.first)) {
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  if (id_ > 0) return;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) _exit(1);
  Worker(setup, ends.second).serve();
}

void WorkerProcess::kill() const {
  if (id_ > 0) ::kill(id_, SIGKILL);
}

std::string WorkerProcess::end() {
  int status = 0;
  kill();
  if (id_ > 0) TEMP_FAILURE_RETRY(waitpid(id_, &status, 0));
  id_ = 0;
  return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit code " + std::to_string(WEXITSTATUS(status));
}

}  // namespace undistort
