#include "pipeline/capture/timeline.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

#include "pipeline/capture/frame_times.h"
#include "pipeline/ffmpeg/compat.h"

namespace undistort::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::Field;

// Times are in milliseconds: frames last 40, and packets of sound 20.
class Timelines : public testing::Test {
 protected:
  enum Stream : std::uint8_t { video, sound, subtitles };
  struct Stamp {
    Stream stream;
    std::int64_t time;
    bool is_key = true;
    double arrival = 0;
  };
  using Stamps = std::vector<Stamp>;
  using Times = std::array<std::vector<std::int64_t>, 3>;

  Timelines() {
    for (const AVMediaType type : {AVMEDIA_TYPE_VIDEO, AVMEDIA_TYPE_AUDIO, AVMEDIA_TYPE_SUBTITLE}) {
      AVStream& stream = *avformat_new_stream(container_.get(), nullptr);
      stream.codecpar->codec_type = type;
      stream.time_base = {1, 1000};
    }
  }

  void use_b_frames() { container_->streams[video]->codecpar->video_delay = 1; }

  // A key frame each 25, in the order of decoding, with sound and a subtitle for each second.
  Stamps clip(int frames, std::int64_t start, std::int64_t sound_start) const {
    const bool reorders = container_->streams[video]->codecpar->video_delay > 0;
    Stamps stamps;
    for (int n = 0; n < frames; ++n) {
      const int shown = !reorders || n % 25 == 0 ? n : n % 25 % 3 == 1 ? n + 2 : n - 1;
      stamps.push_back({sound, sound_start + 40 * n, true, 0.04 * n});
      stamps.push_back({video, start + 40 * shown, n % 25 == 0, 0.04 * n});
      stamps.push_back({sound, sound_start + 40 * n + 20, true, 0.04 * n});
      if (n % 25 == 10) stamps.push_back({subtitles, start + 40 * n});
    }
    return stamps;
  }

  static Times times_of(const Stamps& stamps) {
    Times times;
    for (const Stamp& stamp : stamps) times[stamp.stream].push_back(stamp.time);
    return times;
  }

  Times mend(const Stamps& stamps) {
    Timeline timeline(*container_, video, rules);
    Times times;
    const auto collect = [&] {
      while (const PacketPtr packet = timeline.pop()) times[packet->stream_index].push_back(packet->pts);
    };
    std::size_t frames = most_frames_held = 0;
    for (const Stamp& stamp : stamps) {
      PacketPtr packet = new_packet();
      packet->stream_index = stamp.stream;
      packet->pts = stamp.time;
      packet->duration = stamp.stream == sound ? 20 : 40;
      packet->flags = stamp.is_key ? AV_PKT_FLAG_KEY : 0;
      timeline.push(std::move(packet), rules.is_live ? stamp.arrival : 0);
      collect();
      frames += stamp.stream == video ? 1 : 0;
      most_frames_held = std::max(most_frames_held, frames - times[video].size());
    }
    sound_before_end = times[sound].size();
    timeline.finish();
    collect();
    findings = timeline.take_findings();
    return times;
  }

  Timeline::Rules rules{.checks_first = true};
  std::vector<Timeline::Finding> findings;
  std::size_t most_frames_held = 0;
  std::size_t sound_before_end = 0;

 private:
  const std::shared_ptr<AVFormatContext> container_{avformat_alloc_context(), avformat_free_context};
};

TEST_F(Timelines, AnOutlierAnywhereMovesNoOtherPacket) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    if (trial == 150) use_b_frames();
    rules.is_live = trial % 3 == 0;
    Stamps stamps = clip(150, 100'000, 100'000);
    const Times expected = times_of(stamps);
    Stamp& wrong = stamps[(rules.is_live ? 5 : 3) + random() % (trial % 2 == 0 ? 300 : 10)];
    if (wrong.stream == subtitles) continue;
    wrong.time += (random() % 2 == 0 ? 1 : -1) * (std::int64_t{4096} << random() % 20);

    const Times mended = mend(stamps);
    int moved = 0;
    for (const Stream stream : {video, sound, subtitles}) {
      ASSERT_EQ(mended[stream].size(), expected[stream].size());
      for (std::size_t i = 0; i < mended[stream].size(); ++i) {
        moved += mended[stream][i] != expected[stream][i] ? 1 : 0;
        ASSERT_NEAR(mended[stream][i], expected[stream][i], 120) << "trial " << trial;
      }
    }
    ASSERT_LE(moved, 1) << "trial " << trial;
    ASSERT_THAT(findings, ElementsAre(Field(&Timeline::Finding::is_damage, true))) << "trial " << trial;
  }
}

TEST_F(Timelines, TheFirstAndTheLastPacketMayBeTheOutlier) {
  rules.may_restart = true;
  const Stamps whole = clip(75, 1000, 1000);
  for (const std::size_t index : {std::size_t{0}, std::size_t{1}, whole.size() - 2, whole.size() - 1}) {
    Stamps stamps = whole;
    stamps[index].time += 46'603;
    EXPECT_EQ(mend(stamps), times_of(whole)) << index;
    EXPECT_EQ(findings.size(), 1) << index;
  }
}

TEST_F(Timelines, AWholeClusterOfOutliersIsMovedBack) {
  use_b_frames();
  const Stamps whole = clip(200, 100'000, 100'000);
  for (const std::int64_t jump : {65'536, -65'536}) {
    Stamps stamps = whole;
    for (Stamp& stamp : stamps) stamp.time += stamp.time >= 102'000 && stamp.time < 105'000 ? jump : 0;
    const Times mended = mend(stamps);
    EXPECT_EQ(mended[video], times_of(whole)[video]) << jump;
    EXPECT_EQ(mended[sound], times_of(whole)[sound]) << jump;
    EXPECT_TRUE(std::ranges::is_sorted(mended[subtitles])) << jump;
    EXPECT_EQ(mended[subtitles].back(), times_of(whole)[subtitles].back()) << jump;
  }
}

TEST_F(Timelines, JoinedClipsFollowEachOtherWithAllStreamsInStep) {
  use_b_frames();
  for (const int frames : {25, 200}) {
    Stamps joined;
    Stamps expected;
    for (int part = 0; part < 3; ++part) {
      // The sound begins 60 ms before the video, and ends as early.
      std::ranges::copy(clip(frames, 5000, 4940), std::back_inserter(joined));
      const std::int64_t start = 5000 + 40 * frames * part;
      std::ranges::copy(clip(frames, start, start - 60), std::back_inserter(expected));
    }
    for (const bool may_restart : {false, true}) {
      rules.may_restart = may_restart;
      EXPECT_EQ(mend(joined), times_of(expected)) << frames;
      EXPECT_THAT(findings,
                  testing::AllOf(testing::SizeIs(2), Each(Field(&Timeline::Finding::is_damage, !may_restart))));
    }
  }
}

TEST_F(Timelines, AClipWaitsForTheLongerSoundOfTheOneBefore) {
  Stamps stamps = clip(50, 0, 0);
  for (std::int64_t time = 2000; time < 2100; time += 20) stamps.push_back({sound, time});
  std::ranges::copy(clip(50, 0, 0), std::back_inserter(stamps));
  const Times mended = mend(stamps);
  EXPECT_EQ(mended[video][50], 2120);
  EXPECT_EQ(mended[sound][105], 2120);
}

TEST_F(Timelines, LongPausesBetweenBFramesAreKept) {
  use_b_frames();
  std::mt19937 random(2);
  for (int trial = 0; trial < 50; ++trial) {
    Stamps stamps = clip(150, 0, 0);
    for (int pause = 0; pause < 4; ++pause) {
      const std::int64_t from = stamps[random() % stamps.size()].time;
      const std::int64_t length = 40 * (random() % 1000);
      for (Stamp& stamp : stamps) stamp.time += stamp.time > from ? length : 0;
    }
    ASSERT_EQ(mend(stamps), times_of(stamps)) << "trial " << trial;
    ASSERT_TRUE(findings.empty()) << "trial " << trial;
  }
}

TEST_F(Timelines, APauseAtEitherEndOrBeforeAJoinIsKept) {
  rules.may_restart = true;
  for (const std::int64_t from : {40, 1000, 1960}) {
    Stamps paused = clip(50, 0, 0);
    std::erase_if(paused, [](const Stamp& stamp) { return stamp.stream != video; });
    for (Stamp& stamp : paused) stamp.time += stamp.time >= from ? 15'000 : 0;
    EXPECT_EQ(mend(paused), times_of(paused)) << from;
    std::ranges::copy_if(clip(50, 0, 0), std::back_inserter(paused),
                         [](const Stamp& stamp) { return stamp.stream == video; });
    EXPECT_EQ(mend(paused)[video].back(), 19'000 - 40) << from;
  }
}

TEST_F(Timelines, FramesWithoutTimesAreNoGap) {
  Stamps stamps = clip(150, 0, 0);
  for (Stamp& stamp : stamps) {
    if (stamp.stream != video || stamp.time == 0) continue;
    // The only ones that have times are a key frame and the B-frames before it.
    stamp.is_key = stamp.time == 4000;
    stamp.time = stamp.time == 4000 ? 4040 : stamp.time == 4040 ? 4000 : stamp.time == 4080 ? 4020 : AV_NOPTS_VALUE;
  }
  EXPECT_EQ(mend(stamps), times_of(stamps));
  EXPECT_TRUE(findings.empty());
}

TEST_F(Timelines, LiveSoundThatIsStoredAfterALongFragmentStaysInStep) {
  rules = {.is_live = true, .may_restart = true, .start = 0};
  Stamps stamps = clip(900, 0, 0);
  std::ranges::stable_sort(stamps, {}, [](const Stamp& stamp) { return std::pair(stamp.time / 12'000, stamp.stream); });
  EXPECT_EQ(mend(stamps), times_of(stamps));
  EXPECT_EQ(sound_before_end, 1800);
  EXPECT_TRUE(findings.empty());
}

TEST_F(Timelines, LiveVideoBeginsWhereItIsToldAndWaitsForNothing) {
  rules = {.is_live = true, .may_restart = true, .start = 3'000'000};
  Stamps stamps = clip(50, 95'000'000, 95'000'010);
  for (Stamp& stamp : stamps) {
    if (stamp.time < 95'001'000) continue;
    stamp.time += 20'000;  // The source has paused, for as long as its clock says.
    stamp.arrival += 20;
  }
  const Times mended = mend(stamps);
  EXPECT_EQ(most_frames_held, 0);
  EXPECT_EQ(std::pair(mended[video].front(), mended[sound].front()), std::pair(3000L, 3010L));
  EXPECT_EQ(mended[video].back(), 3000 + 49 * 40 + 20'000);
}

TEST_F(Timelines, ALiveClockThatJumpsAheadIsFollowedInStep) {
  rules = {.is_live = true, .may_restart = true, .longest_gap = 5'000'000, .start = 0};
  const Stamps whole = clip(100, 0, 0);
  Stamps stamps = whole;
  for (Stamp& stamp : stamps) stamp.time += stamp.time >= 2000 ? 60'000 : 0;
  EXPECT_EQ(mend(stamps), times_of(whole));
  EXPECT_EQ(most_frames_held, 1);
  EXPECT_EQ(sound_before_end, 200);
}

TEST_F(Timelines, LiveSoundOnAClockOfItsOwnIsKeptAndNamed) {
  rules = {.is_live = true, .may_restart = true, .start = 0};
  for (const std::int64_t lead : {3'600'000, -11'000}) {
    for (const std::int64_t from : {0, 1000}) {
      Stamps stamps = clip(100, 50'000, 50'000);
      for (Stamp& stamp : stamps) stamp.time += stamp.stream == sound && stamp.time >= 50'000 + from ? lead : 0;
      const std::vector<std::int64_t> times = mend(stamps)[sound];
      ASSERT_EQ(sound_before_end, 200);
      for (int i = 0; i < 200; ++i) ASSERT_NEAR(times[i], 20 * i, 40) << lead << " from " << from;
      EXPECT_THAT(findings, ElementsAre(Field(&Timeline::Finding::text, testing::HasSubstr("clock of its sound"))));
    }
  }
}

TEST_F(Timelines, ALiveFirstFrameWithoutATimeLeadsUpToTheRest) {
  rules = {.is_live = true, .may_restart = true, .start = 1'000'000};
  Stamps stamps = clip(50, 0, 0);
  stamps[1].time = AV_NOPTS_VALUE;
  EXPECT_EQ(mend(stamps), times_of(clip(50, 1000, 1000)));
  EXPECT_TRUE(findings.empty());
}

TEST_F(Timelines, LiveFramesWithoutTimesGetThoseOfTheirArrival) {
  rules = {.is_live = true, .start = 0};
  const Times mended = mend(
      {{video, AV_NOPTS_VALUE, true, 101}, {video, AV_NOPTS_VALUE, true, 101.25}, {video, AV_NOPTS_VALUE, true, 121}});
  EXPECT_THAT(mended[video], ElementsAre(0, 250, 20'000));
}

TEST(FrameTimesTest, OnlyAFrameThatIsOutOfOrderMoves) {
  struct Case {
    std::vector<std::int64_t> stated, expected;
    bool has_outlier;
  };
  for (const Case& c : {Case{{0, 40, 440, 120, 160}, {0, 40, 80, 120, 160}, true},
                        {{400, 440, 120, 520}, {400, 440, 480, 520}, true},
                        {{400, 80, 120}, {40, 80, 120}, true},
                        {{400, 440, 100}, {400, 440, 480}, true},
                        {{0, 40, 9000, 9040, 20'000}, {0, 40, 9000, 9040, 20'000}, false},
                        {{0, 40, 40, AV_NOPTS_VALUE, 120}, {0, 40, 41, 81, 120}, false}}) {
    FrameTimes times(0, true);
    for (const std::int64_t time : c.stated) {
      FramePtr frame = new_frame();
      frame->pts = time;
      set_frame_duration(*frame, 40);
      times.push(std::move(frame));
    }
    times.finish();
    std::vector<std::int64_t> settled;
    while (const FramePtr frame = times.pop()) settled.push_back(frame->pts);
    EXPECT_THAT(settled, ElementsAreArray(c.expected));
    EXPECT_EQ(times.take_outlier(), c.has_outlier);
  }
}

}  // namespace
}  // namespace undistort::test
