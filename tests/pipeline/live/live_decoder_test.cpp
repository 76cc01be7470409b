#include "pipeline/live/input/live_decoder.h"

#include <future>

#include "pipeline/engine.h"
#include "tests/pipeline/file_fixture.h"

namespace undistort::test {
namespace {

// Feeds a clip's packets, 40 ms apart by their stated arrival, to a decoder whose first delivery may be held up.
class LiveDecoding : public FileFixture {
 protected:
  // The numbers of the frames that came out. Each must be what a decoder that skips nothing gives.
  std::vector<int> decode(const std::string& clip, bool is_held_up, SourcePace::Kind kind = SourcePace::Kind::live) {
    const std::string expected = pixels(clip);
    const Address address(path() / clip);
    const InputSetup setup{address, live_, std::nullopt, ring_, counts};
    const std::unique_ptr<LiveInput> input = open_live_input(setup);
    BackendStart backend(make_backend, {.backend = BackendChoice::cpu});
    InputDecoders decoders(DecoderChoice::software, clip, backend);
    std::vector<int> numbers;
    std::promise<void> first_taken;
    std::promise<void> all_sent;
    std::atomic<double> now = 0;
    SourcePace pace([&] { return now.load(); });
    pace.expect_recording();
    pace.begin_connection(kind, 40'000, true);
    LiveDecoder decoder(setup, pace, input->streams(), decoders, [&](DecodedFrame decoded) {
      const AVFrame& frame = *decoded.frame;
      if (numbers.empty()) first_taken.set_value();
      if (numbers.empty() && is_held_up) all_sent.get_future().wait();
      const int number = numbers.emplace_back(static_cast<int>(frame.pts / 40'000));
      EXPECT_EQ(bytes_of(frame.data[0], 160), expected.substr(number * expected.size() / 100, 160)) << number;
    });
    for (int i = 0; PacketPtr packet = input->read(); ++i) {
      decoder.push(std::move(packet), now = 0.04 * i);
      if (i == 0) first_taken.get_future().wait();
      if (!is_held_up) decoder.wait_until_idle();
    }
    all_sent.set_value();
    decoder.finish();
    EXPECT_TRUE(std::ranges::is_sorted(numbers));
    EXPECT_EQ(std::ssize(numbers) + counts.skipped, 100);
    EXPECT_EQ(counts.damaged, 0);
    return numbers;
  }

  SourceCounts counts;
  static inline const std::string hundred_frames = "-f lavfi -i testsrc2=s=160x120:r=25:d=4 ";

 private:
  LiveSettings live_;
  FrameRing ring_;
};

TEST_F(LiveDecoding, ADecoderThatKeepsUpSkipsNothing) {
  ffmpeg(hundred_frames + "-tune zerolatency -g 20 in.mkv");
  EXPECT_EQ(decode("in.mkv", false).size(), 100U);
}

TEST_F(LiveDecoding, OneThatFallsBehindSkipsToAKeyFrame) {
  ffmpeg(hundred_frames + "-tune zerolatency -g 20 -sc_threshold 0 in.mkv");
  const std::vector<int> numbers = decode("in.mkv", true);
  ASSERT_EQ(numbers.size(), 21U);
  EXPECT_EQ(numbers[1], 80);
}

TEST_F(LiveDecoding, StoredDataIsNeverSkipped) {
  ffmpeg(hundred_frames + "-tune zerolatency -g 20 in.mkv");
  EXPECT_EQ(decode("in.mkv", true, SourcePace::Kind::replay).size(), 100U);
}

TEST_F(LiveDecoding, WithNoKeyFrameInSightItWaitsForOne) {
  ffmpeg(hundred_frames + "-tune zerolatency -g 95 -sc_threshold 0 in.mkv");
  EXPECT_THAT(decode("in.mkv", true), ElementsAre(0, 95, 96, 97, 98, 99));
}

TEST_F(LiveDecoding, PicturesThatStandAloneGiveWayToTheNewest) {
  ffmpeg(hundred_frames + "-c:v mjpeg in.mkv");
  const std::vector<int> numbers = decode("in.mkv", true);
  EXPECT_LE(numbers.size(), 7U);
  EXPECT_EQ(numbers.back(), 99);
}

}  // namespace
}  // namespace undistort::test
