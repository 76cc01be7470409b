#pragma once

#include <memory>

#include "warp/backend.h"
#include "warp/transfer.h"

namespace undistort {

// 0 if there is no driver.
int count_cuda_devices();

// Throws Error, with the cause, if this GPU cannot be used. It becomes the current device of each calling thread that
// has none. Buffers are pinned until they total `pinned_limit` bytes.
std::unique_ptr<Backend> make_cuda_backend(int device, std::size_t pinned_limit,
                                           Transfer transfer = Transfer::automatic);

}  // namespace undistort
