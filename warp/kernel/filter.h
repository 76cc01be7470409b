#pragma once

#include <array>

#include "warp/sampling.h"

namespace undistort {

// Filters stop widening here, which bounds the work for a pixel.
inline constexpr float max_widening = 16;

// Taps on each side of a position. Nearest reads one of linear's.
constexpr int filter_radius(Interpolation filter) {
  return filter == Interpolation::lanczos ? 3 : filter == Interpolation::cubic ? 2 : 1;
}

// The weights of the taps left of a position, outermost first, as polynomials in its fraction less one half.
// Negating that variable gives the taps on the right.
template <Interpolation Filter>
constexpr auto tap_polynomials() {
  if constexpr (Filter == Interpolation::lanczos) {
    // Fits to the windowed sinc with its taps normalised, within 7e-6.
    return std::array<std::array<float, 8>, 3>{{{0.0244579973F, -0.06392113F, -0.0882692387F, 0.309668944F,
                                                 -0.0544789781F, -0.236444506F, 0.0649119013F, 0.0820272446F},
                                                {-0.135867319F, 0.181151239F, 0.570544177F, -0.840718604F, -0.11042143F,
                                                 0.512251322F, 0.00848727697F, -0.191186899F},
                                                {0.611409321F, -1.33665567F, -0.482274939F, 1.54373694F, 0.164900409F,
                                                 -0.88398172F, -0.0733991783F, 0.382098823F}}};
  } else if constexpr (Filter == Interpolation::cubic) {
    return std::array<std::array<float, 4>, 2>{{{-0.0625F, 0.125F, 0.25F, -0.5F}, {0.5625F, -1.375F, -0.25F, 1.5F}}};
  } else {
    return std::array<std::array<float, 2>, 1>{{{0.5F, -1}}};
  }
}

template <Interpolation Filter>
struct FilterTag {
  static constexpr Interpolation value = Filter;
};

// Calls `visit` with the filter as a FilterTag.
template <class Visit>
auto with_filter(Interpolation filter, Visit visit) {
  switch (filter) {
    case Interpolation::nearest:
      return visit(FilterTag<Interpolation::nearest>{});
    case Interpolation::linear:
      return visit(FilterTag<Interpolation::linear>{});
    case Interpolation::cubic:
      return visit(FilterTag<Interpolation::cubic>{});
    default:
      return visit(FilterTag<Interpolation::lanczos>{});
  }
}

}  // namespace undistort
