#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "config/corrector.h"
#include "warp/sampling.h"

namespace undistort {

// What each of these regular files, all stills, holds. Unless the sampling says, those that share a folder, a pixel
// format and what their names suggest get one verdict. It depends on the files alone, not on their order or on what is
// finished, so every shard and every resumed run comes to the same. The process must have no other threads.
// Throws UsageError.
std::vector<Content> contents_of_stills(std::span<const std::filesystem::path> stills, const Sampling& sampling,
                                        const Corrector& corrector);

}  // namespace undistort
