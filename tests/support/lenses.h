#pragma once

#include <vector>

#include "warp/lens/lens.h"

namespace undistort::test {

inline std::vector<double> wavy_spline(double order) {
  std::vector<double> coefficients{order, 7, 6, 120};
  for (int i = 0; i < 2 * 7 * 6; ++i) coefficients.push_back(0.01 * std::sin(1.7 * i));
  return coefficients;
}

// A plausible lens of every model.
inline std::vector<LensSpec> lens_of_each_model() {
  return {{"pinhole"},
          {"cylindrical"},
          {"equirectangular"},
          {"stereographic"},
          {"equidistant"},
          {"radtan", {-0.2, 0.05, 0.002, -0.001, -0.005, 0.1, 0.01, 0.001, 0.002, -0.001, 0.001, 0.0005, 0.01, -0.02}},
          {"fisheye", {-0.04, 0.01, -0.003, 0.0002}},
          {"unified", {0.9, -0.1, 0.05, 0.001, -0.002}},
          {"extended_unified", {0.6, 1.1}},
          {"double_sphere", {-0.2, 0.58}},
          {"fov", {0.9}},
          {"division", {-0.2, 0.01}},
          {"scaramuzza", {1, 0, -0.35, 0.08, -0.06}},
          {"radius_polynomial", {-0.09, 0.14, -0.02}},
          {"angle_polynomial", {0.02, 0.05, -0.01, 0.003}},
          {"rational_6kt", {-0.2, 0.05, 0.002, -0.001, -0.005, 0.1, 0.01, 0.001, 0.001, -0.0005}},
          {"thin_prism_fisheye", {-0.04, 0.01, 0.002, -0.001, -0.003, 0.0002, 0.004, -0.005}},
          {"fisheye624", {-0.04, 0.01, -0.003, 0.001, -0.0004, 0.0001, 0.002, -0.001, 0.004, -0.002, -0.005, 0.001}},
          {"metashape", {-0.1, 0.08, -0.02, 0.003, 0.002, -0.001, 0.1, -0.02}},
          {"metashape_fisheye", {-0.04, 0.01, -0.003, 0.0002, 0.002, -0.001, 0.1, -0.02}},
          {"splined", wavy_spline(3)}};
}

}  // namespace undistort::test
