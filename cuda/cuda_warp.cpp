#include "cuda/cuda_warp.h"

#include <algorithm>
#include <mutex>

#include "cuda/device_warp.h"
#include "cuda/trace.h"

namespace undistort::cuda {
namespace {

// Up to this, starting a copy takes longer than the kernel's own reading across the link.
constexpr std::size_t largest_mapped_frame = 256 << 10;
constexpr int most_frames_in_launch = 65535;

struct StageEvents {
  explicit StageEvents(Timing timing)
      : start(timing == Timing::on ? make_event() : nullptr),
        end(timing == Timing::on ? make_event() : make_untimed_event()) {}

  Event start;
  Event end;
};

// What one frame in flight needs on the device.
struct Slot {
  explicit Slot(Timing timing) : upload(timing), kernel(timing), download(timing) {}

  DeviceMemory source;  // Each only once a frame in host memory has needed it.
  DeviceMemory output;
  StageEvents upload;
  StageEvents kernel;
  StageEvents download;
  std::vector<Event> band_arrivals;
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

bool suits_mapping(const FrameView& frame) {
  // The general kernel would read each tap across the link.
  const auto is_aligned = [](const PlaneView& plane) {
    return reinterpret_cast<std::uintptr_t>(plane.data) % chunk_bytes == 0 && plane.pitch % chunk_bytes == 0;
  };
  return frame_bytes(frame.format) <= largest_mapped_frame && std::ranges::all_of(frame.planes, is_aligned);
}

// The way between one of the caller's frames and the kernel.
struct Passage {
  Passage(const ConstFrameView& frame, DeviceMemory& mirror, const Lanes& lanes, bool may_map) {
    for_kernel = {frame.format, {}, frame.memory};
    for (std::size_t p = 0; p < frame.planes.size(); ++p) {
      for_kernel.planes[p] = {const_cast<std::uint8_t*>(frame.planes[p].data), frame.planes[p].pitch};
    }
    if (frame.memory == Memory::device) return;
    std::optional<FrameView> mapped = mapped_view(frame);
    if (!mapped) {
      const Buffer buffer = lanes.allocate_staging(frame_bytes(frame.format));
      mapped = mapped_view(frame_at(buffer.get(), frame.format));
      // Past the limit of pinned memory, CUDA stages the frame itself.
      if (mapped) staging = {buffer, frame_at(buffer.get(), frame.format)};
    }
    is_copied = !mapped || lanes.transfer == Transfer::copy ||
                (lanes.transfer == Transfer::automatic && !(may_map && suits_mapping(*mapped)));
    for_kernel = is_copied ? mirror_on_device(mirror, staging ? ConstFrameView(staging->view) : frame) : *mapped;
  }

  FrameView for_kernel;
  std::optional<Frame> staging;  // Pinned, in place of a pageable frame.
  bool is_copied = false;
};

void check_on_device(const void* pixels, int device) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pixels), "describe a frame");
  if (attributes.devicePointer != pixels || (attributes.type == cudaMemoryTypeDevice && attributes.device != device)) {
    throw UsageError("a frame is not in the memory of GPU " + std::to_string(device));
  }
}

bool converts_nothing(const WarpPlan& plan) {
  return std::ranges::all_of(plan.pictures.front(), [](const WarpPlan::Step& step) { return step.pass.direct; });
}

class CudaWarp : public Warp {
 public:
  CudaWarp(const WarpPlan& plan, Lanes& lanes) : lanes_(lanes), kernels_(plan), is_direct_(converts_nothing(plan)) {}

  std::unique_ptr<Job> submit(const ConstFrameView& source, const FrameView& output) override {
    return start(source, output, Timing::on);
  }
  std::unique_ptr<Job> submit_untimed(const ConstFrameView& source, const FrameView& output) override {
    return start(source, output, Timing::off);
  }

  void enqueue(const ConstFrameView& source, const FrameView& output, void* stream, const FrameStack& stack) override {
    const GpuScope scope(lanes_.device);
    // A wrong pointer would end the whole CUDA context.
    check_on_device(source.planes[0].data, lanes_.device);
    check_on_device(output.planes[0].data, lanes_.device);
    for (int first = 0; first < stack.count; first += most_frames_in_launch) {
      kernels_.launch_stack(
          moved(source, first * stack.source_stride), moved(output, first * stack.output_stride),
          {std::min(stack.count - first, most_frames_in_launch), stack.source_stride, stack.output_stride},
          static_cast<cudaStream_t>(stream));
    }
  }

 private:
  class FrameInFlight : public Job {
   public:
    FrameInFlight(CudaWarp& warp, const ConstFrameView& source, const FrameView& output, Timing timing)
        : warp_(warp),
          lanes_(warp.lanes_),
          timing_(timing),
          slot_(warp.take_slot(timing)),
          output_(output),
          in_(source, slot_->source, lanes_, warp.is_direct_),
          out_(output, slot_->output, lanes_, warp.is_direct_) {}

    ~FrameInFlight() override {
      try {
        if (enqueued_) finish();
      } catch (const std::exception&) {
        enqueued_ = false;  // Only wait() can report it.
      }
      if (!enqueued_) {
        // Whatever was enqueued before the failure still uses the caller's frames.
        for (const Stream* stream : {&lanes_.upload, &lanes_.kernel, &lanes_.download})
          cudaStreamSynchronize(stream->get());
      }
      warp_.return_slot(std::move(slot_), timing_);
    }

    void start(const ConstFrameView& source) {
      if (in_.is_copied) {
        run_stage(lanes_.upload, nullptr, slot_->upload, [&](cudaStream_t stream) {
          if (in_.staging) return lanes_.copier.upload(source, in_.staging->view, in_.for_kernel, stream);
          copy_frame_async(source, in_.for_kernel, stream);
        });
      } else if (in_.staging) {
        lanes_.copier.copy(source, in_.staging->view);
      }
      run_stage(lanes_.kernel, in_.is_copied ? &slot_->upload : nullptr, slot_->kernel,
                [&](cudaStream_t stream) { warp_.kernels_.launch(in_.for_kernel, out_.for_kernel, stream); });
      if (out_.is_copied) {
        run_stage(lanes_.download, &slot_->kernel, slot_->download, [&](cudaStream_t stream) {
          if (out_.staging)
            return BandCopier::start_download(out_.for_kernel, out_.staging->view, slot_->band_arrivals, stream);
          copy_frame_async(out_.for_kernel, output_, stream);
        });
      }
      if (source.memory == Memory::host) lanes_.traffic->uploaded += packed_frame_bytes(source.format);
      if (output_.memory == Memory::host) lanes_.traffic->downloaded += packed_frame_bytes(output_.format);
      enqueued_ = true;
    }

    StageTimes wait() override {
      const TraceRange range("wait for the GPU");
      finish();
      if (timing_ == Timing::off) return {};
      // CUDA gives intervals in float32, so only the frame's start is measured from the distant epoch.
      const Event& first = (in_.is_copied ? slot_->upload : slot_->kernel).start;
      const double start_ms = elapsed_ms(lanes_.epoch, first);
      const auto interval = [&](const StageEvents& stage) {
        return TimeSpan{start_ms + (&stage.start == &first ? 0 : elapsed_ms(first, stage.start)),
                        start_ms + elapsed_ms(first, stage.end)};
      };
      return {in_.is_copied ? interval(slot_->upload) : TimeSpan(), interval(slot_->kernel),
              out_.is_copied ? interval(slot_->download) : TimeSpan()};
    }

   private:
    void finish() {
      if (is_complete_) return;
      if (out_.staging && out_.is_copied)
        lanes_.copier.finish_download(out_.staging->view, output_, slot_->band_arrivals);
      check(cudaEventSynchronize((out_.is_copied ? slot_->download : slot_->kernel).end.get()), "finish a frame");
      if (out_.staging && !out_.is_copied) lanes_.copier.copy(out_.staging->view, output_);
      is_complete_ = true;
    }

    // A stage's clock starts after the wait, so that it is never charged for the stage before.
    template <class Enqueue>
    void run_stage(const Stream& stream, const StageEvents* after, const StageEvents& stage, Enqueue enqueue) {
      if (after != nullptr) check(cudaStreamWaitEvent(stream.get(), after->end.get()), "order its streams");
      if (timing_ == Timing::on) record(stage.start, stream);
      enqueue(stream.get());
      record(stage.end, stream);
    }

    CudaWarp& warp_;
    Lanes& lanes_;
    const Timing timing_;
    std::unique_ptr<Slot> slot_;
    const FrameView output_;
    const Passage in_;
    const Passage out_;
    bool enqueued_ = false;
    bool is_complete_ = false;
  };

  std::unique_ptr<Job> start(const ConstFrameView& source, const FrameView& output, Timing timing) {
    const TraceRange range("enqueue");
    const GpuScope scope(lanes_.device);
    auto job = std::make_unique<FrameInFlight>(*this, source, output, timing);
    const std::lock_guard turn(enqueuing_);
    job->start(source);
    return job;
  }

  std::unique_ptr<Slot> take_slot(Timing timing) {
    const std::lock_guard lock(mutex_);
    std::vector<std::unique_ptr<Slot>>& idle = idle_[timing == Timing::on];
    if (idle.empty()) return std::make_unique<Slot>(timing);
    std::unique_ptr<Slot> slot = std::move(idle.back());
    idle.pop_back();
    return slot;
  }

  void return_slot(std::unique_ptr<Slot> slot, Timing timing) {
    const std::lock_guard lock(mutex_);
    idle_[timing == Timing::on].push_back(std::move(slot));
  }

  Lanes& lanes_;
  DeviceWarp kernels_;
  const bool is_direct_;
  std::mutex enqueuing_;  // Keeps a frame's work together in the streams, so that its times are its own.
  std::mutex mutex_;
  std::array<std::vector<std::unique_ptr<Slot>>, 2> idle_;  // Untimed and timed.
};

}  // namespace

std::unique_ptr<Warp> make_cuda_warp(const WarpPlan& plan, Lanes& lanes) {
  return std::make_unique<CudaWarp>(plan, lanes);
}

}  // namespace undistort::cuda
