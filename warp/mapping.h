#pragma once

#include <span>

#include "warp/size.h"
#include "warp/vector.h"

namespace undistort {

// Where each point of the output picture comes from, in float64. This is all that maps and kernels know of lenses.
// Pixel centres are integers. Any number of threads may call it at once.
class Mapping {
 public:
  virtual ~Mapping() = default;

  virtual Size source_size() const = 0;
  virtual Size output_size() const = 0;

  // Writes NaN where the lens has no answer. Either point may lie between pixels or outside its frame: maps are fitted
  // across the frames' edges, and apply the limits themselves.
  virtual void source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const = 0;

  // False if the rectangle of output positions may hold a step or a hole that a few samples would miss, as any part of
  // a stored map may. Maps then ask for each of its pixels.
  virtual bool is_smooth_within(Vec2 /*low*/, Vec2 /*high*/) const { return true; }

  // How far past the source's outer pixel centres a position still counts as picture, in pixels.
  virtual double source_margin() const { return 0; }

  // Whether the output's camera looks along another axis than the source's.
  virtual bool turns_axis() const { return false; }
  // For whatever an output point shows: its depth along the output's axis over that along the source's. Negative behind
  // the output's camera; 0 behind the source's, and where the lens has no answer.
  virtual double depth_gain(Vec2 /*output*/) const { return 1; }
};

}  // namespace undistort
