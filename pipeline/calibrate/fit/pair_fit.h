#pragma once

#include "pipeline/calibrate/board/sighting.h"
#include "warp/lens/camera.h"

namespace undistort {

inline constexpr std::size_t fewest_pair_moments = 4;

struct PairFit {
  std::size_t shared_moments = 0;  // At which both cameras saw the board.
  std::size_t used_moments = 0;
  bool is_one_camera = false;
  Pose right_from_left;  // In squares.
  // RMS pixels between the rows of a corner's two rectified positions, over the moments that are no outliers.
  double row_error = 0;
};

// How two calibrated cameras stand to each other. `alike_turns` are the ways in which the two may have
// counted the board. No moments are used if too few agree.
PairFit fit_pair(const std::array<Camera, 2>& cameras, const std::array<Sightings, 2>& sightings,
                 const std::vector<Pose>& alike_turns);

}  // namespace undistort
