// whole_file INPUT CALIBRATION OUTPUT: corrects a video, shows its progress, and gives up after an hour.

#include <undistort/video.h>

#include <chrono>
#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 4) return std::puts("usage: whole_file INPUT CALIBRATION OUTPUT"), 2;
  undistort::FileSettings settings;
  settings.routes = {{.input = argv[1], .output = argv[3]}};
  settings.geometry.calibration = argv[2];

  std::stop_source cancel;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::hours(1);
  const auto on_progress = [&](undistort::Progress progress) {
    std::printf("%ld of %ld frames\n", progress.frames, progress.expected_frames);
    if (std::chrono::steady_clock::now() > deadline) cancel.request_stop();
  };
  const undistort::FileReport report =
      undistort::undistort_file(settings, {.interrupt = cancel.get_token(), .on_progress = on_progress});
  for (const std::string& line : report.damage) std::fprintf(stderr, "%s\n", line.c_str());
  return report.interrupted || !report.damage.empty() ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
