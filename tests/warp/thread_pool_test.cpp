#include "warp/thread_pool.h"

#include <gmock/gmock.h>

#include <random>

namespace undistort::test {
namespace {

TEST(ThreadPool, EachTaskRunsOnceWhetherTheWorkersAreAwakeOrAsleep) {
  ThreadPool pool(5);
  std::minstd_rand random(1);
  for (int round = 0; round < 3000; ++round) {
    std::vector<int> runs(random() % 12);
    pool.for_each(static_cast<int>(runs.size()), [&](int index) { ++runs[index]; });
    ASSERT_THAT(runs, testing::Each(1));
    if (round % 30 == 0) std::this_thread::sleep_for(std::chrono::microseconds(random() % 300));
  }
}

TEST(ThreadPool, AFailureReachesTheCallerAndSpoilsNoLaterCall) {
  ThreadPool pool(3);
  EXPECT_THROW(pool.for_each(50, [](int index) { index % 7 == 3 ? throw std::range_error("") : void(); }),
               std::range_error);
  std::atomic<int> sum = 0;
  pool.for_each(10, [&](int index) { sum += index; });
  EXPECT_EQ(sum, 45);
}

}  // namespace
}  // namespace undistort::test
