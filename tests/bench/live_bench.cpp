// The delay and the drops of `undistort live` and of ffmpeg, fed by simulated cameras. Run it in the project's root:
//   live_bench large PHOTO SECONDS RATE FORMAT...   a 6 MP camera for each FORMAT (nv12, mjpeg or y4m), all at once
//   live_bench peer PHOTO SECONDS RATE              one 6 MP camera, through each program and out again
//   live_bench small SECONDS [OPTION...]            1000 small frames a second, from a socket to a socket
//   live_bench slow SECONDS                         a reader that takes every second frame
//   live_bench stop PHOTO                           from SIGTERM to the end, with a 6 MP recording and a stuck pipe

#include <fcntl.h>
#include <spdlog/fmt/fmt.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <deque>
#include <functional>
#include <nlohmann/json.hpp>

#include "tests/support/eventually.h"
#include "tests/support/loopback.h"
#include "tests/support/media.h"
#include "tests/support/process.h"

namespace undistort::test {
namespace {

constexpr Size large_size{3072, 2048};
constexpr double settling_seconds = 2;  // Until ffmpeg, too, has started.
using Frames = std::function<std::string_view(int number)>;

struct Feed {
  std::vector<std::atomic<double>> sent;  // When each frame's writing began.
  int missed = 0;                         // Frames that were due while an earlier one was still being taken.
};

// Lends a frame's pages to a pipe, so that the camera costs as little as a real one. They must not change afterwards.
bool lend_all(int pipe, std::string_view bytes) {
  for (ssize_t count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    const iovec rest{const_cast<char*>(bytes.data()), bytes.size()};
    count = vmsplice(pipe, &rest, 1, 0);
    if (count < 0) return false;
  }
  return true;
}

// Like a camera, it never makes up for lost time. Its clock starts once the program has begun to read steadily.
void feed_frames(const Socket& out, const Frames& frames, double rate, Feed& feed,
                 decltype(&write_all) send = write_all) {
  constexpr int opening_frames = 10;
  double due = 0;
  for (int number = 0; number < std::ssize(feed.sent); ++number) {
    const std::string_view frame = frames(number);
    if (number <= opening_frames) due = steady_seconds();
    for (due += 1 / rate; due + 1 / rate < steady_seconds(); due += 1 / rate) ++feed.missed;
    pause_for(due - steady_seconds());
    feed.sent[number] = steady_seconds();
    if (!send(out.descriptor(), frame)) return;
  }
}

Feed new_feed(double seconds, double rate) { return {std::vector<std::atomic<double>>(std::lround(seconds * rate))}; }

class Rig : public MediaFolder {
 public:
  explicit Rig(Size size) {
    write_lens("lens.yaml", -0.2, size);
    for (const char* name : {"in", "out"}) mkfifo((path() / name).c_str(), 0600);
  }
  Socket open_pipe(const char* name, int direction) const {
    Socket pipe(open((path() / name).c_str(), direction | O_CLOEXEC));
    fcntl(pipe.descriptor(), F_SETPIPE_SZ, 1 << 20);
    return pipe;
  }
  Process start(const std::string& command) const { return Process(split(command), "", path()); }
  nlohmann::json stats() const { return nlohmann::json::parse(file_content(path() / "stats.json")); }
};

std::string ours(const std::string& arguments) {
  return undistort_program() + " live -c lens.yaml --quiet --stats stats.json " + arguments;
}

std::string ffmpeg_peer(const std::string& pixels, Size size, const std::string& input, const std::string& output) {
  return fmt::format(
      "ffmpeg -nostdin -v error -y -probesize 32 -threads 1 -f rawvideo -pix_fmt {} -s {} -i {} "
      "-vf lenscorrection=k1=-0.2:i=bilinear -threads 1 -fps_mode passthrough -flush_packets 1 {} -f rawvideo {}",
      pixels, to_string(size), input, output.starts_with("tcp") ? "-tcp_nodelay 1" : "", output);
}

std::string photograph(const std::string& photo, const std::string& coding) {
  return MediaFolder().ffmpeg(fmt::format("-i {} -vf scale={}:flags=lanczos,noise=alls=7 -frames:v 1 {} -",
                                          std::filesystem::absolute(photo).string(), to_string(large_size), coding));
}

void run_large_camera(const std::string& format, const std::string& picture, double seconds, double rate) {
  const Rig rig(large_size);
  Process live =
      rig.start(ours(fmt::format("in -o null --rate {} {}", rate, format == "nv12" ? "--input-format nv12" : "")));
  // Motion JPEG comes as an HTTP camera sends it.
  const std::string frame = format == "mjpeg"
                                ? fmt::format("--frame\r\nContent-type: image/jpeg\r\nContent-length: {}\r\n\r\n{}\r\n",
                                              picture.size(), picture)
                            : format == "y4m" ? "FRAME\n" + picture
                                              : picture;
  Feed feed = new_feed(seconds, rate);
  {
    const Socket camera = rig.open_pipe("in", O_WRONLY);
    if (format == "y4m") write_all(camera.descriptor(), fmt::format("YUV4MPEG2 W3072 H2048 F{}:1 Ip C420\n", rate));
    feed_frames(
        camera, [&](int /*number*/) { return std::string_view(frame); }, rate, feed, lend_all);
  }
  const Outcome outcome = live.wait();
  if (outcome.exit_code != 0) return fmt::print("{}: {}", format, outcome.err);
  const nlohmann::json stats = rig.stats();
  const auto stage = [&](const char* name) { return stats["stage_ms"][name].get<double>(); };
  fmt::print(
      "{:<6}{:>5} KB {:>4} fps {:>6} frames, {} missed, {} dropped; delay p50 {:.2f} p99 {:.2f} ms; {}, {}: decode "
      "{:.2f} up {:.2f} warp {:.2f} down {:.2f}\n",
      format, picture.size() / 1000, rate, stats["frames"].get<int>(), feed.missed, stats["dropped"].get<int>(),
      stats["latency_ms"]["p50"].get<double>(), stats["latency_ms"]["p99"].get<double>(),
      stats["backend"].get<std::string>(), stats["decoder"].get<std::string>(), stage("capture"), stage("upload"),
      stage("kernel"), stage("download"));
}

void run_large(const std::string& photo, double seconds, double rate, const std::vector<std::string>& formats) {
  const std::string raw = photograph(photo, "-pix_fmt nv12 -f rawvideo");
  const std::string jpeg = photograph(photo, "-pix_fmt yuvj422p -q:v 3 -f mjpeg");
  std::deque<std::jthread> cameras;
  for (const std::string& format : formats) {
    cameras.emplace_back(run_large_camera, format, format == "mjpeg" ? jpeg : raw, seconds, rate);
  }
}

struct RoundTrip {
  std::string label;
  Size size;
  std::string picture;  // Bare, and beginning with its luma.
  double seconds;
  double rate;
  double reader_pause = 0;
};

// From the first byte of a frame going in to its last coming out. The frame's number is in three flat patches near its
// middle, which a lens hardly moves.
void measure_round_trips(RoundTrip trip, Socket in, const std::function<Socket()>& open_out) {
  const auto patch = [&](std::string& frame, int digit, int dx, int dy) -> char& {
    return frame[(trip.size.height / 2 + dy) * trip.size.width + trip.size.width / 2 + 12 * (digit - 1) + dx];
  };
  const auto numbered = [&](int number) {
    for (int digit = 0; digit < 3; ++digit) {
      for (int i = 0; i < 144; ++i)
        patch(trip.picture, digit, i % 12 - 6, i / 12 - 6) = static_cast<char>(32 + 2 * ((number >> 6 * digit) & 63));
    }
    return std::string_view(trip.picture);
  };
  Feed feed = new_feed(trip.seconds + settling_seconds, trip.rate);
  std::string frame(trip.picture.size(), '\0');
  std::jthread camera(
      [&, out = std::move(in)]() mutable { feed_frames(Socket(std::move(out)), numbered, trip.rate, feed); });

  const Socket out = open_out();
  const auto settled = static_cast<int>(settling_seconds * trip.rate);
  std::vector<double> delays;
  while (read_all(out.descriptor(), frame)) {
    const double now = steady_seconds();
    int number = 0;
    for (int digit = 0; digit < 3; ++digit)
      number |= (static_cast<unsigned char>(patch(frame, digit, 0, 0)) - 31) / 2 << 6 * digit;
    if (number >= settled) delays.push_back(1000 * (now - feed.sent.at(number)));
    pause_for(trip.reader_pause);
  }
  camera.join();
  if (delays.empty()) return fmt::print("{}: no frame came out\n", trip.label);
  std::ranges::sort(delays);
  fmt::print("{:<28}{:>6} of {} frames, {} missed; delay p50 {:.3f} p99 {:.3f} max {:.3f} ms\n", trip.label,
             delays.size(), feed.sent.size() - settled, feed.missed, delays[delays.size() / 2],
             delays[delays.size() * 99 / 100], delays.back());
}

void compare_on_pipes(RoundTrip trip, const std::string& pixels) {
  const std::string label = trip.label;
  for (const bool is_peer : {false, true}) {
    const Rig rig(trip.size);
    Process program = rig.start(
        is_peer
            ? ffmpeg_peer(pixels, trip.size, "in", "out")
            : ours(fmt::format("in --input-format {} --rate {} -o out --output-format rawvideo", pixels, trip.rate)));
    trip.label = label + (is_peer ? ": ffmpeg" : ": undistort");
    measure_round_trips(trip, rig.open_pipe("in", O_WRONLY), [&] { return rig.open_pipe("out", O_RDONLY); });
    fmt::print("{}", program.wait().err);
  }
}

void run_small(double seconds, const std::string& options) {
  for (const Size size : {Size{128, 80}, Size{400, 250}}) {
    for (const bool is_peer : {false, true}) {
      const Rig rig(size);
      const Socket source = Socket::listen();
      const Socket sink = Socket::listen();
      const std::string input = fmt::format("tcp://127.0.0.1:{}", source.port());
      const std::string output = fmt::format("tcp://127.0.0.1:{}", sink.port());
      Process program = rig.start(
          is_peer
              ? ffmpeg_peer("gray", size, input, output)
              : ours(fmt::format("{} --input-format gray --rate 1000 -o {} --output-format rawvideo --duration {} {}",
                                 input, output, seconds + settling_seconds + 0.5, options)));
      measure_round_trips({fmt::format("{} KB: {}", size.width * size.height / 1000, is_peer ? "ffmpeg" : "undistort"),
                           size, std::string(size.width * size.height, 'x'), seconds, 1000},
                          source.accept(), [&] { return sink.accept(); });
      program.wait();
    }
  }
}

void run_stop(const std::string& photo) {
  const std::string picture = photograph(photo, "-pix_fmt nv12 -f rawvideo");
  for (const bool stalls : {false, true}) {
    const Rig rig(large_size);
    Process live = rig.start(ours("in --input-format nv12 --rate 30 -o out.mkv -o out"));
    const Socket camera = rig.open_pipe("in", O_WRONLY);
    const Socket stuck = rig.open_pipe("out", O_RDONLY | O_NONBLOCK);
    Feed feed = new_feed(2, 30);
    std::jthread feeding([&] {
      feed_frames(
          camera, [&](int /*number*/) { return std::string_view(picture); }, 30, feed);
    });
    eventually([&] { return feed.sent[45] > 0; });
    if (stalls) feeding.join();
    live.send_signal(SIGTERM);
    const double seconds = seconds_for([&] { live.wait(); });
    fmt::print("{}: ended after {:.2f} s; {} of {} frames recorded\n", stalls ? "blocked in a read" : "frames flowing",
               seconds, rig.stats()["outputs"][0]["frames"].dump(), rig.stats()["frames"].dump());
  }
}

}  // namespace
}  // namespace undistort::test

int main(int argc, char** argv) {
  using namespace undistort::test;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    const auto number = [&](std::size_t index) { return std::stod(words.at(index)); };
    if (words.at(0) == "large") {
      run_large(words.at(1), number(2), number(3), {words.begin() + std::min(argc - 1, 4), words.end()});
    } else if (words[0] == "peer") {
      compare_on_pipes(
          {"6 MP", large_size, photograph(words.at(1), "-pix_fmt yuv420p -f rawvideo"), number(2), number(3)},
          "yuv420p");
    } else if (words[0] == "stop") {
      run_stop(words.at(1));
    } else if (words[0] == "small") {
      const double seconds = number(1);
      run_small(seconds, fmt::format("{}", fmt::join(words.begin() + 2, words.end(), " ")));
    } else {
      for (const undistort::Size size : {undistort::Size{160, 120}, {1920, 1080}, large_size}) {
        compare_on_pipes({to_string(size), size, std::string(size.width * size.height, 'x'), number(1), 30, 2.0 / 30},
                         "gray");
      }
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}; tests/bench/live_bench.cpp begins with the usage\n", error.what());
    return 1;
  }
}
