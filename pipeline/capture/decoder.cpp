#include "pipeline/capture/decoder.h"

#include <spdlog/fmt/fmt.h>

#include "warp/error.h"

namespace undistort {

void check_frame_size(Size size, const std::filesystem::path& file) {
  if (size.width <= max_frame_side && size.height <= max_frame_side) return;
  throw Error(fmt::format("{}: frames of {} are over the limit of {} pixels a side", file.string(), to_string(size),
                          max_frame_side));
}

}  // namespace undistort
