#include "cuda/cuda_backend.h"

#include <atomic>
#include <mutex>

#include "cuda/cuda_gpu.h"
#include "cuda/device_warp.h"
#include "cuda/general_kernel.h"
#include "cuda/trace.h"
#include "warp/buffer_ring.h"
#include "warp/error.h"

namespace undistort::cuda {
namespace {

// Each stage has a stream, so that one frame's upload, another's kernel and a third's download run at once.
struct Lanes {
  explicit Lanes(int gpu) : device(gpu) {
    record(epoch, upload);
    check(cudaEventSynchronize(epoch.get()), "start its clock");
  }
  void make_current() const { select_gpu(device); }

  int device;
  Stream upload = make_stream();
  Stream kernel = make_stream();
  Stream download = make_stream();
  Event epoch = make_event();
};

struct StageEvents {
  Event start = make_event();
  Event end = make_event();
};

// What one frame in flight needs on the device.
struct Slot {
  DeviceMemory source;  // Each only once a frame in host memory has needed it.
  DeviceMemory output;
  StageEvents upload;
  StageEvents kernel;
  StageEvents download;
};

// A copy cannot turn a plane over, so a bottom-up plane is bottom-up on the device too.
FrameView mirror_on_device(DeviceMemory& memory, const ConstFrameView& host) {
  if (!memory) memory = allocate_device(frame_bytes(host.format));
  FrameView view = frame_at(memory.get(), host.format);
  for (int p = 0; p < host.format.layout->plane_count(); ++p) {
    if (host.planes[p].pitch >= 0) continue;
    const int rows = host.format.layout->plane_extent(p, host.format.size).height;
    view.planes[p] = {view.planes[p].row(rows - 1), -view.planes[p].pitch};
  }
  return view;
}

class CudaWarp : public Warp {
 public:
  CudaWarp(const WarpPlan& plan, const Lanes& lanes, LinkTraffic& traffic)
      : lanes_(lanes), traffic_(traffic), kernels_(plan) {}

  std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output) override {
    const TraceRange range("enqueue");
    lanes_.make_current();
    auto job = std::make_unique<FrameInFlight>(*this);
    const std::lock_guard turn(enqueuing_);
    job->start(source, output);
    return job;
  }

 private:
  class FrameInFlight : public Job {
   public:
    explicit FrameInFlight(CudaWarp& warp) : warp_(warp), slot_(warp.take_slot()) {}

    ~FrameInFlight() override {
      if (enqueued_) {
        cudaEventSynchronize(last_stage().end.get());
      } else {
        // Whatever was enqueued before the failure still uses the caller's frames.
        for (const Stream* stream : {&lanes().upload, &lanes().kernel, &lanes().download}) {
          cudaStreamSynchronize(stream->get());
        }
      }
      warp_.return_slot(std::move(slot_));
    }

    void start(const ConstFrameView& source, const FrameView& output) {
      uploads_ = source.memory == Memory::host;
      downloads_ = output.memory == Memory::host;
      const FrameView uploaded = uploads_ ? mirror_on_device(slot_->source, source) : FrameView();
      const FrameView warped = downloads_ ? mirror_on_device(slot_->output, output) : output;
      if (uploads_) {
        run_stage(lanes().upload, nullptr, slot_->upload,
                  [&](cudaStream_t stream) { warp_.traffic_.uploaded += copy_frame_async(source, uploaded, stream); });
      }
      run_stage(lanes().kernel, uploads_ ? &slot_->upload : nullptr, slot_->kernel, [&](cudaStream_t stream) {
        warp_.kernels_.launch(uploads_ ? ConstFrameView(uploaded) : source, warped, stream);
      });
      if (downloads_) {
        run_stage(lanes().download, &slot_->kernel, slot_->download,
                  [&](cudaStream_t stream) { warp_.traffic_.downloaded += copy_frame_async(warped, output, stream); });
      }
      enqueued_ = true;
    }

    StageTimes wait() override {
      const TraceRange range("wait for the GPU");
      check(cudaEventSynchronize(last_stage().end.get()), "finish a frame");
      // CUDA gives intervals in float32, so only the frame's start is measured from the distant epoch.
      const Event& first = (uploads_ ? slot_->upload : slot_->kernel).start;
      const double start_ms = elapsed_ms(lanes().epoch, first);
      const auto interval = [&](const StageEvents& stage) {
        return TimeSpan{start_ms + elapsed_ms(first, stage.start), start_ms + elapsed_ms(first, stage.end)};
      };
      return {uploads_ ? interval(slot_->upload) : TimeSpan(), interval(slot_->kernel),
              downloads_ ? interval(slot_->download) : TimeSpan()};
    }

   private:
    const Lanes& lanes() const { return warp_.lanes_; }
    const StageEvents& last_stage() const { return downloads_ ? slot_->download : slot_->kernel; }

    // A stage's clock starts after the wait, so that it is never charged for the stage before.
    template <class Enqueue>
    static void run_stage(const Stream& stream, const StageEvents* after, const StageEvents& stage, Enqueue enqueue) {
      if (after != nullptr) check(cudaStreamWaitEvent(stream.get(), after->end.get()), "order its streams");
      record(stage.start, stream);
      enqueue(stream.get());
      record(stage.end, stream);
    }

    CudaWarp& warp_;
    std::unique_ptr<Slot> slot_;
    bool uploads_ = false;
    bool downloads_ = false;
    bool enqueued_ = false;
  };

  std::unique_ptr<Slot> take_slot() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return std::make_unique<Slot>();
    std::unique_ptr<Slot> slot = std::move(idle_.back());
    idle_.pop_back();
    return slot;
  }

  void return_slot(std::unique_ptr<Slot> slot) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(slot));
  }

  const Lanes& lanes_;
  LinkTraffic& traffic_;
  DeviceWarp kernels_;
  std::mutex enqueuing_;  // Keeps a frame's work together in the streams, so that its times are its own.
  std::mutex mutex_;
  std::vector<std::unique_ptr<Slot>> idle_;
};

class CudaBackend : public Backend {
 public:
  CudaBackend(int device, std::size_t pinned_limit)
      : lanes_(device), gpu_(make_gpu(device)), pinned_limit_(pinned_limit) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, device), "describe the GPU");
    device_name_ = properties.name;
  }

  std::string name() const override { return "cuda"; }
  std::string device() const override { return device_name_; }
  Buffer allocate(std::size_t bytes) override { return ring_.take(bytes); }
  std::unique_ptr<Warp> prepare(std::shared_ptr<const WarpPlan> plan) override {
    const TraceRange range("upload maps");
    lanes_.make_current();
    return std::make_unique<CudaWarp>(*plan, lanes_, gpu_->traffic);
  }
  Gpu* gpu() const override { return gpu_.get(); }

 private:
  Buffer new_buffer(std::size_t bytes) {
    lanes_.make_current();
    Buffer pinned = (*pinned_bytes_ += bytes) <= pinned_limit_ ? allocate_pinned(bytes) : nullptr;
    if (pinned == nullptr) {
      *pinned_bytes_ -= bytes;
      return allocate_host(bytes);
    }
    return {pinned.get(), [pinned, total = pinned_bytes_, bytes](std::uint8_t*) { *total -= bytes; }};
  }

  Lanes lanes_;
  std::unique_ptr<Gpu> gpu_;
  std::string device_name_;
  std::size_t pinned_limit_;
  std::shared_ptr<std::atomic<std::size_t>> pinned_bytes_ = std::make_shared<std::atomic<std::size_t>>(0);
  BufferRing ring_{[this](std::size_t bytes) { return new_buffer(bytes); }};
};

void select_device(int device) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "ask for the driver's version");
  if (driver == 0) throw Error("no NVIDIA driver is installed");
  int count = 0;
  check(cudaGetDeviceCount(&count), "find a GPU");
  if (device >= count) {
    throw UsageError("there is no GPU " + std::to_string(device) + ": the last is " + std::to_string(count - 1));
  }
  check(cudaSetDevice(device), "start the GPU");
  check_kernels_load();
}

}  // namespace
}  // namespace undistort::cuda

namespace undistort {

int count_cuda_devices() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

std::unique_ptr<Backend> make_cuda_backend(int device, std::size_t pinned_limit) {
  cuda::select_device(device);
  return std::make_unique<cuda::CudaBackend>(device, pinned_limit);
}

}  // namespace undistort
