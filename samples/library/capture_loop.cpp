// capture_loop CALIBRATION: a camera writes straight into the ring, and the results come back in order.

#include <undistort/undistort.h>

#include <cstdio>
#include <cstring>

int main(int argc, char** argv) try {
  if (argc != 2) return std::puts("usage: capture_loop CALIBRATION"), 2;
  undistort::Undistorter undistorter({.calibration = argv[1]});
  const undistort::FrameFormat format = undistort::frame_format("gray", undistorter.calibrated_size().value());
  undistort::FrameStream stream(undistorter, format);

  const auto use = [](const undistort::Frame& result) { std::printf("a frame of level %d\n", *result.buffer); };
  for (int level = 1; level <= 10; ++level) {
    const undistort::Frame frame = stream.acquire();
    std::memset(frame.buffer.get(), level, undistort::packed_frame_bytes(format));  // The camera's part.
    if (!stream.submit(frame)) std::puts("dropped");
    // With two left on their way, uploads overlap downloads. Collect at once for the least delay.
    if (stream.pending() > 2) use(*stream.collect());
  }
  while (const auto result = stream.collect()) use(*result);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
