#include "warp/cpu/cpu_backend.h"

#include "warp/buffer_ring.h"
#include "warp/cpu/tile_row.h"
#include "warp/plan.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

class FinishedJob : public Job {
 public:
  explicit FinishedJob(TimeSpan kernel) : kernel_(kernel) {}
  StageTimes wait() override { return {.kernel = kernel_}; }

 private:
  TimeSpan kernel_;
};

class CpuWarp : public Warp {
 public:
  CpuWarp(std::shared_ptr<const WarpPlan> plan, ThreadPool& pool) : plan_(std::move(plan)), pool_(pool) {
    for (const WarpPlan::Picture& picture : plan_->pictures) {
      for (const WarpPlan::Step& step : picture) {
        for (int row = 0; row < step.pass.map.rows; ++row) tasks_.push_back({passes_.size(), row});
        passes_.push_back(step.pass);
      }
    }
  }

  std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output) override {
    if (source.memory != Memory::host || output.memory != Memory::host)
      throw UsageError("device memory needs the CUDA backend");
    const double start_ms = 1000 * steady_seconds();
    std::vector<Pass> passes = passes_;
    for (Pass& pass : passes) pass = bind_frames(pass, source, output);
    const auto run = [&](int index) { warp_tile_row(passes[tasks_[index].pass], tasks_[index].row); };
    // Waking the other threads would take longer than a small frame does.
    constexpr std::size_t smallest_shared_bytes = 128 << 10;
    if (packed_frame_bytes(output.format) < smallest_shared_bytes) {
      for (int index = 0; index < std::ssize(tasks_); ++index) run(index);
    } else {
      pool_.for_each(static_cast<int>(tasks_.size()), run);
    }
    return std::make_unique<FinishedJob>(TimeSpan{start_ms, 1000 * steady_seconds()});
  }

 private:
  struct Task {
    std::size_t pass;
    int row;
  };

  std::shared_ptr<const WarpPlan> plan_;
  ThreadPool& pool_;
  std::vector<Pass> passes_;
  std::vector<Task> tasks_;
};

class CpuBackend : public Backend {
 public:
  explicit CpuBackend(std::shared_ptr<ThreadPool> pool) : pool_(std::move(pool)) {}

  std::string name() const override { return "cpu"; }
  std::string device() const override {
    const int threads = pool_->thread_count();
    return std::to_string(threads) + (threads == 1 ? " thread, " : " threads, ") + simd_target_name();
  }
  Buffer allocate(std::size_t bytes) override { return ring_.take(bytes); }
  std::unique_ptr<Warp> prepare(std::shared_ptr<const WarpPlan> plan) override {
    return std::make_unique<CpuWarp>(std::move(plan), *pool_);
  }

 private:
  std::shared_ptr<ThreadPool> pool_;
  BufferRing ring_{allocate_host};
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(std::shared_ptr<ThreadPool> pool) {
  return std::make_unique<CpuBackend>(std::move(pool));
}

}  // namespace undistort
