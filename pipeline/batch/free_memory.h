#pragma once

#include <cstddef>

namespace undistort {

// The bytes that this process could take: what the machine has free, or less under a container's or a job's limit.
std::size_t free_memory();

}  // namespace undistort
