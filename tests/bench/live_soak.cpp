// live_soak [SECONDS [FAULTS]]: runs `undistort live` on the CPU from an RTSP camera to a segmented recording, RTSP and
// SRT, while the camera and the server are killed and stalled in turn. It fails unless the recording resumes each time.
// Run it in the project's root.

#include <spdlog/fmt/fmt.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/eventually.h"
#include "tests/support/media.h"
#include "tests/support/stream_server.h"

namespace undistort::test {
namespace {

constexpr double stall_seconds = 3;

std::string resources_of(const Process& process) {
  const std::string folder = fmt::format("/proc/{}/", process.id());
  const std::string status = file_content(folder + "status");
  const auto field = [&](const std::string& key) { return std::stol(status.substr(status.find(key) + key.size())); };
  return fmt::format("{:.1f} MiB, {} threads, {} descriptors", field("VmRSS:") / 1024.0, field("Threads:"),
                     std::distance(std::filesystem::directory_iterator(folder + "fd"), {}));
}

class Soak : MediaFolder {
 public:
  bool run(double seconds, int faults) {
    write_lens("lens.yaml", -0.2, {640, 360});
    ffmpeg(
        "-f lavfi -i testsrc2=s=640x360:r=30:d=20 -f lavfi -i sine=d=20:r=8000 -tune zerolatency -g 30 -c:a pcm_alaw "
        "clip.mkv");
    start_camera();
    Process live(
        split(fmt::format("{} live {} -c lens.yaml --backend cpu --wait --timeout 2 --stats stats.json --segment 60 "
                          "-o recording/%03d.mp4 -o {} -o {}",
                          undistort_program(), server_.rtsp("camera"), server_.rtsp("a"), server_.srt("publish:b"))),
        "", path());
    const double start = steady_seconds();
    std::vector<double> recoveries;
    for (int fault = 0; fault < faults; ++fault) {
      pause_for(start + seconds * (fault + 0.5) / faults - steady_seconds());
      if (fault % 10 == 0)
        fmt::print("{:5.0f} s, {:3} faults: {}\n", steady_seconds() - start, fault, resources_of(live));
      std::fflush(stdout);
      const int returns = occurrences(live.err(), "***: is back");
      cause(fault);
      const double mended = steady_seconds();
      if (!eventually([&] { return occurrences(live.err(), "***: is back") > returns; }))
        return fail(live, "the source");
      recoveries.push_back(steady_seconds() - mended);
      const std::uintmax_t before = recorded_bytes();
      if (!eventually([&] { return recorded_bytes() > before + 100'000; })) return fail(live, "the recording");
      if (!eventually([&] { return server_.publications("a") > 0 && server_.publications("b") > 0; }))
        return fail(live, "a stream");
    }
    pause_for(start + seconds - steady_seconds());
    fmt::print("{:5.0f} s, {:3} faults: {}\n", steady_seconds() - start, faults, resources_of(live));
    live.send_signal(SIGTERM);
    const int exit_code = live.wait().exit_code;
    std::ranges::sort(recoveries);
    const auto stats = nlohmann::json::parse(file_content(path() / "stats.json"));
    std::int64_t stored = 0;
    for (const auto& entry : std::filesystem::directory_iterator(path() / "recording")) {
      if (entry.path().extension() == ".mp4") stored += std::stol(probe(entry.path(), "stream=nb_read_frames", "v"));
    }
    fmt::print(
        "frames came again after {:.1f} s (median), at most {:.1f} s\nexit code {}; {} of {} frames recorded; {}\n",
        recoveries.at(recoveries.size() / 2), recoveries.back(), exit_code, stored, stats["frames"].dump(),
        stats["dropped_by"].dump());
    return exit_code == 0 && stored == stats["outputs"][0]["frames"];
  }

 private:
  void start_camera() {
    camera_.emplace(
        split("ffmpeg -nostdin -v error -re -stream_loop -1 -i clip.mkv -c copy -f rtsp -rtsp_transport tcp " +
              server_.rtsp("camera")),
        "", path());
  }

  void cause(int fault) {
    const bool hits_server = fault % 4 >= 2;
    const bool kills = fault % 2 == 0;
    (hits_server ? server_.process() : *camera_).send_signal(kills ? SIGKILL : SIGSTOP);
    pause_for(kills ? 1 : stall_seconds);
    if (hits_server && kills) server_.start();
    if (hits_server && !kills) server_.process().send_signal(SIGCONT);
    start_camera();
  }

  std::uintmax_t recorded_bytes() const {
    std::uintmax_t bytes = 0;
    for (const auto& entry : std::filesystem::directory_iterator(path() / "recording")) {
      std::error_code renamed;
      const std::uintmax_t size = entry.file_size(renamed);
      if (!renamed) bytes += size;
    }
    return bytes;
  }

  static bool fail(const Process& live, const char* part) {
    fmt::print("{}{} has not recovered\n", live.err(), part);
    return false;
  }

  StreamServer server_;
  std::optional<Process> camera_;
};

}  // namespace
}  // namespace undistort::test

int main(int argc, char** argv) {
  try {
    return undistort::test::Soak().run(argc > 1 ? std::stod(argv[1]) : 1800, argc > 2 ? std::stoi(argv[2]) : 100) ? 0
                                                                                                                  : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
