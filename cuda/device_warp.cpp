#include "cuda/device_warp.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "cuda/general_kernel.h"
#include "cuda/staging.h"

namespace undistort::cuda {
namespace {

int processor_count() {
  int device = 0;
  int count = 0;
  check(cudaGetDevice(&device), "describe the GPU");
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device), "describe the GPU");
  return count;
}

int channels_of(const Pass& pass) { return pass.targets[0].component.step; }
// Planes of one channel go in pairs, from the last: Y stays single, and U goes with V.
int planes_in_job(const Pass& pass, int first) {
  return channels_of(pass) == 1 && (pass.target_count - first) % 2 == 0 ? 2 : 1;
}

template <class Byte>
bool is_aligned(const Samples<Byte>& samples, std::ptrdiff_t stride, int bytes) {
  return (reinterpret_cast<std::uintptr_t>(samples.data) | samples.pitch | stride) % bytes == 0;
}

bool can_stage(const Pass& pass, const FrameStack& stack) {
  if (!pass.direct) return false;
  // Pixels of two or four channels are loaded and stored whole.
  const int channels = channels_of(pass);
  const int bytes = std::max(word_bytes, channels == 3 ? 1 : channels * sample_bytes(pass.target_type));
  for (int k = 0; k < pass.target_count; ++k) {
    const int partner = planes_in_job(pass, k) == 2 ? k + 1 : k;
    if (!is_aligned(pass.sources[k], stack.source_stride, bytes) ||
        !is_aligned(pass.targets[k], stack.output_stride, bytes) ||
        pass.sources[k].pitch != pass.sources[partner].pitch || pass.targets[k].pitch != pass.targets[partner].pitch) {
      return false;
    }
  }
  return true;
}

StagedJob make_job(const Pass& pass, const Staging& staging, int first) {
  StagedJob job{.map = pass.map,
                .staging = staging,
                .source_pitch = static_cast<int>(pass.sources[first].pitch),
                .target_pitch = static_cast<int>(pass.targets[first].pitch),
                .source_size = pass.sources[first].size};
  const int planes = planes_in_job(pass, first);
  for (int p = 0; p < planes; ++p) {
    job.source[p] = pass.sources[first + p].data;
    job.target[p] = pass.targets[first + p].data;
  }
  for (int k = 0; k < channels_of(pass) * planes; ++k) {
    const float fill = pass.targets[first + k].fill;
    job.fill[k] = pass.target_type == SampleType::f32 ? std::bit_cast<std::uint32_t>(fill)
                                                      : static_cast<std::uint32_t>(fill) << pass.target_shift;
  }
  return job;
}

// Launches what was gathered before, if the place for a job is taken.
void add_jobs(const Pass& pass, const Staging& staging, StagedLaunch& launch, cudaStream_t stream) {
  const int channels = channels_of(pass);
  for (int first = 0; first < pass.target_count; first += channels * planes_in_job(pass, first)) {
    const bool is_pair = channels * planes_in_job(pass, first) == 2;
    StagedJob& place = is_pair ? launch.pair : launch.single;
    if (place.map.rows > 0) launch_staged(std::exchange(launch, {.stack = launch.stack}), stream);
    place = make_job(pass, staging, first);
    if (!is_pair) launch.channels = channels;
    for (int p = 0; p < planes_in_job(pass, first); ++p) {
      launch.copies_words |= !is_aligned(pass.sources[first + p], launch.stack.source_stride, chunk_bytes);
    }
    launch.type = pass.target_type;
    launch.filter = pass.filter;
    launch.high = pass.targets[0].high;
    launch.shift = pass.target_shift;
    launch.inverse_stored_high = pass.targets[0].weights[0] / launch.high;
  }
}

}  // namespace

DeviceWarp::DeviceWarp(const WarpPlan& plan) {
  for (const WarpPlan::Picture& picture : plan.pictures) {
    int tiles = 0;
    for (const WarpPlan::Step& step : picture) {
      tiles += step.pass.map.tile_count() * step.pass.target_count / channels_of(step.pass);
    }
    std::vector<Step>& steps = pictures_.emplace_back();
    for (const WarpPlan::Step& step : picture) steps.push_back(upload(step, tiles / processor_count()));
  }
}

DeviceWarp::Step DeviceWarp::upload(const WarpPlan::Step& step, int tiles_per_processor) {
  const TileMap& map = *step.map;
  Step on_device{.pass = step.pass, .dense = copy_to_device(std::as_bytes(std::span(map.dense)))};
  Pass& pass = on_device.pass;
  if (pass.direct) {
    const StagedMap staged = stage_map(map, {.source_size = pass.sources[0].size,
                                             .pixel_bytes = channels_of(pass) * sample_bytes(pass.source_type),
                                             .planes = channels_of(pass) == 1 ? std::min(pass.target_count, 2) : 1,
                                             .is_pair = channels_of(pass) <= 2 && pass.target_count > 1,
                                             .radius = filter_radius(pass.filter),
                                             .tiles_per_processor = tiles_per_processor});
    std::vector<int> shrinking;
    for (int index = 0; index < pass.map.tile_count(); ++index) {
      if (map.tiles[index].header.shrinks()) shrinking.push_back(index);
    }
    on_device.tiles = copy_to_device(std::as_bytes(std::span(staged.tiles)));
    on_device.shrinking_tiles = copy_to_device(std::as_bytes(std::span(shrinking)));
    on_device.shrinking_count = static_cast<int>(shrinking.size());
    on_device.staging = staged.staging;
  } else {
    on_device.tiles = copy_to_device(std::as_bytes(std::span(map.tiles)));
  }
  pass.map.tiles = reinterpret_cast<const Tile*>(on_device.tiles.get());
  pass.map.dense = reinterpret_cast<const float*>(on_device.dense.get());
  if (step.depth_gains) {
    on_device.depth_gains = copy_to_device(std::as_bytes(std::span(*step.depth_gains)));
    pass.depth_gains = reinterpret_cast<const float*>(on_device.depth_gains.get());
  }
  return on_device;
}

void DeviceWarp::launch_stack(const ConstFrameView& source, const FrameView& output, const FrameStack& stack,
                              cudaStream_t stream) const {
  for (const std::vector<Step>& picture : pictures_) {
    StagedLaunch staged{.stack = stack};
    for (const Step& step : picture) {
      const Pass pass = bind_frames(step.pass, source, output);
      if (!can_stage(pass, stack) || step.shrinking_count == pass.map.tile_count()) {
        launch_general(pass, nullptr, pass.map.tile_count(), stack, stream);
        continue;
      }
      add_jobs(pass, step.staging, staged, stream);
      if (step.shrinking_count > 0) {
        launch_general(pass, reinterpret_cast<const int*>(step.shrinking_tiles.get()), step.shrinking_count, stack,
                       stream);
      }
    }
    launch_staged(staged, stream);
  }
}

}  // namespace undistort::cuda
