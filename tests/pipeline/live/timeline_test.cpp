#include "pipeline/live/input/timeline.h"

#include <gtest/gtest.h>

namespace undistort::test {
namespace {

// Packets' times are in milliseconds here, and arrivals in seconds.
class Timelines : public testing::Test {
 protected:
  Timelines() { connect(100); }

  void connect(double now) { timeline_.begin_connection(now, 40'000); }
  std::int64_t video(std::optional<std::int64_t> time, double now) {
    const PacketPtr packet = new_packet();
    if (time) packet->pts = packet->dts = *time * 1000;
    timeline_.place_video(*packet, now);
    return packet->pts / 1000;
  }
  std::optional<std::int64_t> sound(std::int64_t time) {
    const PacketPtr packet = new_packet();
    packet->stream_index = 1;
    packet->pts = packet->dts = time * 1000;
    return timeline_.place_sound(*packet) ? std::optional(packet->pts / 1000) : std::nullopt;
  }

 private:
  Timeline timeline_;
};

TEST_F(Timelines, TheSourcesOwnTimesAreKeptThroughJitter) {
  EXPECT_EQ(video(5000, 100), 0);
  EXPECT_EQ(sound(5010), 10);
  EXPECT_EQ(video(5040, 100.5), 40);
  EXPECT_EQ(video(5080, 100.5), 80);
}

TEST_F(Timelines, AReconnectionLeavesAGapAsLongAsTheOutageUpToAnHour) {
  video(5000, 100);
  connect(103);
  EXPECT_EQ(sound(0), std::nullopt);
  EXPECT_EQ(video(0, 103.5), 3000);
  EXPECT_EQ(sound(20), 3020);
  connect(1e5);
  EXPECT_EQ(video(0, 1e5), 3'603'000);
}

TEST_F(Timelines, AClockThatJumpsIsFollowedAndSoundFromTheOldClockIsLeftOut) {
  video(95'000'000, 100);
  EXPECT_EQ(video(0, 100.01), 40);
  EXPECT_EQ(sound(95'000'020), std::nullopt);
  EXPECT_EQ(sound(10), 50);
  EXPECT_EQ(video(60'000, 100.02), 80);
}

TEST_F(Timelines, FramesWithoutTimesGetThoseOfTheirArrival) {
  EXPECT_EQ(video(std::nullopt, 101), 0);
  EXPECT_EQ(video(std::nullopt, 101.25), 250);
  EXPECT_EQ(video(std::nullopt, 121), 20'000);
}

}  // namespace
}  // namespace undistort::test
