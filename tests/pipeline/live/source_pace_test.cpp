#include "pipeline/live/input/source_pace.h"

#include <gtest/gtest.h>

namespace undistort::test {
namespace {

// A pipe of nominally 25 frames a second.
class SourcePaces : public testing::Test {
 protected:
  static constexpr std::int64_t period = 40'000;

  SourcePaces() { pace.begin_connection(SourcePace::Kind::unknown, period, false); }

  // Each frame takes `wait` seconds to come. Returns the last one's time.
  std::int64_t read(int frames, double wait, bool has_times = true) {
    const PacketPtr packet = new_packet();
    for (int i = 0; i < frames; ++i, time += period) {
      pace.begin_read();
      now += wait;
      pace.end_read();
      packet->pts = packet->dts = has_times ? time : AV_NOPTS_VALUE;
      pace.take(*packet);
    }
    return packet->pts;
  }

  double now = 100;
  std::int64_t time = 0;
  SourcePace pace{[this] { return now; }};
};

TEST_F(SourcePaces, StoredDataIsKeptFromItsFirstFrameHoweverSlowTheOutputsAre) {
  read(1, 0.001);
  const double first = now;
  now += 3;  // The run is set up.
  for (int i = 0; i < 1000; ++i) {
    read(1, 0.001);
    ASSERT_TRUE(pace.keeps(first) && pace.keeps(now)) << i;
    if (pace.is_stored(now)) now += 1;
  }
  EXPECT_TRUE(pace.is_ahead());
}

TEST_F(SourcePaces, AShortClipIsStoredData) {
  read(5, 0.001);
  pace.end_connection();
  now += 100;
  EXPECT_TRUE(pace.is_stored(100));
}

TEST_F(SourcePaces, ACameraThatCatchesUpAfterTheSetupOrAnOutageIsNot) {
  for (const double pause : {4.0, 30.0}) {
    now += pause;
    read(static_cast<int>(25 * pause), 0.001);
    read(10, 0.04);
    EXPECT_FALSE(pace.keeps(now));
  }
  pace.end_connection();
  EXPECT_FALSE(pace.was_ever_ahead());
}

TEST_F(SourcePaces, NorIsOneThatIsFasterThanItSaysOrWhoseClockLeaps) {
  read(100'000, 1.0 / 30);
  time += 3600LL * AV_TIME_BASE;
  read(10, 1.0 / 30);
  EXPECT_FALSE(pace.was_ever_ahead());
}

TEST_F(SourcePaces, SilenceEndsTheDoubtWhileAReadWaits) {
  read(3, 0);
  pace.begin_read();
  now += 0.4;
  EXPECT_TRUE(pace.keeps(100));
  now += 0.2;
  EXPECT_FALSE(pace.keeps(100));
}

TEST_F(SourcePaces, ACameraMayFollowStoredDataWhichStaysKept) {
  read(1000, 0.001);
  const double stored = now;
  read(30, 0.04);
  EXPECT_TRUE(pace.keeps(stored));
  EXPECT_FALSE(pace.keeps(now));
}

TEST_F(SourcePaces, ADownloadThatStallsIsStoredDataAgainAtOnce) {
  read(1000, 0.001);
  read(1, 60);
  const double resumed = now;
  read(15, 0.001);
  EXPECT_TRUE(pace.is_stored(resumed));
}

TEST_F(SourcePaces, StoredFramesWithoutTimesAreAPeriodApart) {
  read(20, 0.001, false);
  read(3, 0.03, false);
  read(500, 0.001, false);
  read(1, 5, false);
  EXPECT_EQ(read(477, 0.001, false), 1000 * period);
  EXPECT_TRUE(pace.is_ahead());
}

TEST_F(SourcePaces, AFastCamerasFramesWithoutTimesAreAsFarApartAsTheyCame) {
  const std::int64_t settled = read(10, 1.0 / 120, false);
  EXPECT_NEAR(read(1200, 1.0 / 120, false) - settled, 10 * AV_TIME_BASE, 1000);
  EXPECT_FALSE(pace.keeps(now));
}

TEST(Pacing, FramesAreDueAtTheirTimesAndALongLapseIsNotMadeUpFor) {
  Pacer pacer(40'000);
  EXPECT_EQ(pacer.delay(5'000'000, 10), 0);
  EXPECT_NEAR(pacer.delay(5'040'000, 10.01), 0.03, 1e-9);
  EXPECT_EQ(pacer.delay(5'080'000, 10.1), 0);
  EXPECT_NEAR(pacer.delay(5'120'000, 10.1), 0.02, 1e-9);
  EXPECT_EQ(pacer.delay(5'160'000, 20), 0);
  EXPECT_NEAR(pacer.delay(0, 20), 0.04, 1e-9);  // The clock has restarted.
}

TEST(Pacing, NothingIsAwaitedPastTheHorizon) {
  Pacer pacer(40'000, 1'000'000);
  pacer.delay(0, 0);
  EXPECT_NEAR(pacer.delay(50'000'000, 0), 1, 1e-9);
  EXPECT_EQ(pacer.delay(51'000'000, 1), 0);
}

}  // namespace
}  // namespace undistort::test
