#include "pipeline/live/output/reader_backlog.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/support/eventually.h"
#include "tests/support/loopback.h"

namespace undistort::test {
namespace {

// 25 frames a second for half a minute, in steps of a millisecond. A frame that finds no room gives way to the next.
struct SimulatedReader {
  bool is_local = true;
  int pause_ms = 0;  // After each read.
  std::size_t frames_in_a_read = 1;
  int round_trip_ms = 0;

  int dropped = 0;
  int worst_lag_ms = 0;

  void run() {
    struct Frame {
      int made = 0;
      int arrives = 0;
      std::int64_t bytes = 0;
    };
    std::minstd_rand random(1);
    ReaderBacklog backlog;
    std::int64_t buffer_bytes = 1 << 20;
    std::int64_t unread = 0;
    TcpProgress progress{.peer_window = buffer_bytes, .round_trip = round_trip_ms * 1e-3};
    std::deque<Frame> travelling;
    std::deque<Frame> buffered;
    std::optional<int> waiting;
    for (int now = 0, next_read = 0; now < 30'000; ++now) {
      if (now % 40 == 0 && std::exchange(waiting, now) && now > 1000) ++dropped;
      if (now == 10'000) buffer_bytes /= 2;  // As under a shortage of memory.
      for (; !travelling.empty() && travelling.front().arrives <= now; travelling.pop_front()) {
        const std::int64_t bytes = buffered.emplace_back(travelling.front()).bytes;
        unread += bytes;
        progress.on_the_way -= bytes;
        progress.peer_window = buffer_bytes - unread;
      }
      if (now >= next_read && !buffered.empty()) {
        worst_lag_ms = std::max(worst_lag_ms, now - buffered.front().made);
        for (std::size_t i = 0; i < frames_in_a_read && !buffered.empty(); ++i, buffered.pop_front())
          unread -= buffered.front().bytes;
        next_read = now + pause_ms;
      }
      if (is_local) progress.unread = unread;
      if (!waiting || !backlog.has_room(progress, now * 1e-3)) continue;
      const auto bytes = static_cast<std::int64_t>(2000 + random() % 1000);
      travelling.push_back({*std::exchange(waiting, std::nullopt), now + round_trip_ms, bytes});
      progress.written += bytes;
      progress.on_the_way += bytes;
      backlog.note_frame(progress, now * 1e-3);
    }
  }
};

TEST(ReaderBacklogs, ASlowReaderStaysUnderASecondBehindAndIsKeptBusy) {
  for (SimulatedReader reader : {SimulatedReader{true, 50}, {true, 80}, {true, 250}, {false, 50}, {false, 80}}) {
    reader.run();
    EXPECT_LT(reader.worst_lag_ms, 1000) << reader.is_local << ' ' << reader.pause_ms;
    EXPECT_GT(750 - reader.dropped, 0.8 * 30'000 / reader.pause_ms) << reader.is_local << ' ' << reader.pause_ms;
  }
}

TEST(ReaderBacklogs, OneThatKeepsUpLosesNothingEvenInBatchesOrFarAway) {
  for (SimulatedReader reader :
       {SimulatedReader{true, 35}, {true, 200, 100}, {false, 35}, {false, 200, 100}, {false, 0, 1, 400}}) {
    reader.run();
    EXPECT_EQ(reader.dropped, 0) << reader.is_local << ' ' << reader.pause_ms;
  }
}

TEST(TcpProbes, EachFindsItsOwnSocketAndWhatTheReaderHasNotRead) {
  const Socket server = Socket::listen();
  TcpProbe outer;
  TcpProbe inner;
  const Socket first = Socket::connect(server.port());
  const Socket first_reader = server.accept();
  const Socket second = Socket::connect(server.port());
  for (int i = 0; i < 4; ++i) {
    outer.begin_write();
    inner.begin_write();
    write_all(second.descriptor(), std::string(10, 'x'));
    inner.end_write();
    write_all(first.descriptor(), std::string(100, 'x'));
    outer.end_write();
  }
  ASSERT_TRUE(outer.look() && inner.look());
  EXPECT_EQ(outer.look()->written, 400);
  EXPECT_EQ(inner.look()->written, 40);
  if (!outer.look()->unread) GTEST_SKIP() << "this kernel has no sock_diag";
  std::string some(150, '\0');
  read_all(first_reader.descriptor(), some);
  EXPECT_TRUE(eventually([&] { return outer.look()->unread == 250; }));
}

}  // namespace
}  // namespace undistort::test
