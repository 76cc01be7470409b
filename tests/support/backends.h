#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "config/engine_settings.h"
#include "tests/support/mappings.h"
#include "warp/backend.h"

namespace undistort::test {

// "cuda", then each instruction set of the CPU backend that this processor has.
std::vector<std::string> backend_variants();

// Null, with the reason, where no GPU can be used.
Backend* gpu_backend(std::string* reason = nullptr);

// With UNDISTORT_REQUIRE_GPU=1, a missing GPU fails the test.
bool gpu_is_required();
#define SKIP_WITHOUT_GPU()                                                      \
  if (std::string reason; ::undistort::test::gpu_backend(&reason) == nullptr) { \
    if (::undistort::test::gpu_is_required()) FAIL() << "no GPU: " << reason;   \
    GTEST_SKIP() << "no GPU: " << reason;                                       \
  }

// Runs a test on each of backend_variants().
class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  EngineSettings engine_settings() const;
  void warp(const std::vector<MappingPtr>& mappings, const ConstFrameView& source, const FrameView& output,
            const Sampling& sampling);
  // To the source's format at the mapping's size.
  Frame warped(const MappingPtr& mapping, const ConstFrameView& source, const Sampling& sampling);

 private:
  std::unique_ptr<Backend> cpu_;
};

#define RUN_ON_EVERY_BACKEND(suite)                                                           \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(::undistort::test::backend_variants()), \
                           [](const auto& variant) { return variant.param; })

}  // namespace undistort::test
