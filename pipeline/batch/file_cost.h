#pragma once

#include "pipeline/batch/batch_plan.h"

namespace undistort {

// What a file takes while it is being made.
struct FileCost {
  double load = 0;  // A share of its worker, which is full at 1.
  double memory = 0;
};

struct WorkerMeans {
  int cores = 1;
  bool has_nvjpeg = false;
  int jobs = 0;  // If above 0, so many files fill it, whatever they are.
};

// `frame_pixels` is the most that a frame is expected to have.
FileCost file_cost(const BatchFile& file, double frame_pixels, const WorkerMeans& worker);

}  // namespace undistort
