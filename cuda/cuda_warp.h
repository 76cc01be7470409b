#pragma once

#include <functional>

#include "cuda/host_frames.h"
#include "warp/backend.h"
#include "warp/gpu.h"
#include "warp/transfer.h"

namespace undistort::cuda {

// What all warps of one backend share. Each stage has a stream, so that one frame's upload, another's kernel and a
// third's download run at once. Make it on its device.
struct Lanes {
  explicit Lanes(int gpu) : device(gpu), copier(gpu) {
    record(epoch, upload);
    check(cudaEventSynchronize(epoch.get()), "start its clock");
  }

  const int device;
  Stream upload = make_stream();
  Stream kernel = make_stream();
  Stream download = make_stream();
  Event epoch = make_event();
  BandCopier copier;
  Transfer transfer = Transfer::automatic;
  LinkTraffic* traffic = nullptr;
  std::function<Buffer(std::size_t)> allocate_staging;
};

// Call it on the lanes' device. They outlive the warp.
std::unique_ptr<Warp> make_cuda_warp(const WarpPlan& plan, Lanes& lanes);

}  // namespace undistort::cuda
