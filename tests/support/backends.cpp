#include "tests/support/backends.h"

#include <cstdlib>

#include "pipeline/engine.h"
#include "warp/cpu/cpu_backend.h"
#include "warp/cpu/tile_row.h"
#include "warp/error.h"
#include "warp/plan.h"

namespace undistort::test {

std::vector<std::string> backend_variants() {
  std::vector<std::string> variants = simd_targets();
  variants.insert(variants.begin(), "cuda");
  return variants;
}

Backend* gpu_backend(std::string* reason) {
  static std::string failure;
  static const std::unique_ptr<Backend> backend = []() -> std::unique_ptr<Backend> {
    try {
      return make_backend({.backend = BackendChoice::cuda});
    } catch (const Error& error) {
      failure = error.what();
      return nullptr;
    }
  }();
  if (reason != nullptr) *reason = failure;
  return backend.get();
}

bool gpu_is_required() {
  const char* value = std::getenv("UNDISTORT_REQUIRE_GPU");
  return value != nullptr && std::string_view(value) == "1";
}

void BackendTest::SetUp() {
  if (GetParam() == "cuda") {
    SKIP_WITHOUT_GPU();
    return;
  }
  use_simd_target(GetParam());
  ASSERT_EQ(simd_target_name(), GetParam());
  cpu_ = make_cpu_backend(std::make_shared<ThreadPool>(2));
}

void BackendTest::TearDown() { use_simd_target(""); }

EngineSettings BackendTest::engine_settings() const {
  return {.backend = cpu_ != nullptr ? BackendChoice::cpu : BackendChoice::cuda};
}

void BackendTest::warp(const std::vector<MappingPtr>& mappings, const ConstFrameView& source, const FrameView& output,
                       const Sampling& sampling) {
  ThreadPool pool(1);
  Backend& backend = cpu_ != nullptr ? *cpu_ : *gpu_backend();
  const auto plan = std::make_shared<const WarpPlan>(make_plan(mappings, source.format, output.format, sampling, pool));
  backend.prepare(plan)->submit(source, output)->wait();
}

Frame BackendTest::warped(const MappingPtr& mapping, const ConstFrameView& source, const Sampling& sampling) {
  FrameFormat format = source.format;
  format.size = mapping->output_size();
  Frame output = make_frame(format);
  warp({mapping}, source, output.view, sampling);
  return output;
}

}  // namespace undistort::test
