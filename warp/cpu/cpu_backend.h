#pragma once

#include <memory>

#include "warp/backend.h"
#include "warp/thread_pool.h"

namespace undistort {

// Its jobs are finished when submit returns.
std::unique_ptr<Backend> make_cpu_backend(std::shared_ptr<ThreadPool> pool);

}  // namespace undistort
