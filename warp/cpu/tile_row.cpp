// Highway compiles this file once for each instruction set, and picks one at run time.

#include "warp/cpu/tile_row.h"

#include <algorithm>
#include <cstring>

#include "warp/cpu/scalar_tile.h"
#include "warp/cpu/source_window.h"
#include "warp/kernel/filter.h"

// Sets that add build time and no speed, and those whose vectors have no fixed size.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR | HWY_BASELINE_TARGETS))
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "warp/cpu/tile_row.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace undistort::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128

void warp_row(const Pass& pass, int row) {
  for (int column = 0; column < pass.map.columns; ++column) warp_tile_scalar(pass, column, row);
}

#else

// clang-format off
#include "warp/cpu/vector-inl.h"
#include "warp/cpu/locate-inl.h"
#include "warp/cpu/fetch-inl.h"
#include "warp/cpu/sample-inl.h"
#include "warp/cpu/store-inl.h"
#include "warp/cpu/tile-inl.h"
// clang-format on

void warp_row(const Pass& pass, int row) {
  thread_local SourceWindow windows[4];
  TileWarper warper(pass, windows);
  for (int column = 0; column < pass.map.columns; ++column) {
    prefetch_tile(pass, column + 1, row);
    if (!warper.warp(column, row)) warp_tile_scalar(pass, column, row);
  }
}

#endif

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace undistort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace undistort {

HWY_EXPORT(warp_row);
HWY_EXPORT(target_name);

void warp_tile_row(const Pass& pass, int row) {
  if (pass.depth_gains == nullptr) return HWY_DYNAMIC_DISPATCH(warp_row)(pass, row);
  for (int column = 0; column < pass.map.columns; ++column) warp_tile_scalar(pass, column, row);
}

std::string simd_target_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_simd_target(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) hwy::SetSupportedTargetsForTest(target);
  }
}

}  // namespace undistort
#endif
