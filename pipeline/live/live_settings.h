#pragma once

#include <cstdint>
#include <optional>

#include "pipeline/run_settings.h"

namespace undistort {

enum class RtspTransport : std::uint8_t { tcp, udp };

struct NetworkSettings {
  double timeout = 5;  // Seconds of silence after which a camera or a connection counts as lost.
  RtspTransport rtsp_transport = RtspTransport::tcp;
  bool insecure = false;          // Takes any TLS certificate.
  std::filesystem::path ca_file;  // Certificates to trust in place of the system's.
};

struct LiveSettings : RunSettings {
  std::string source;  // A V4L2 device, a URL, a pipe, "-" or a file.
  // A camera's format, the pixel format of bare frames, or FFmpeg's name for a container. Empty chooses or detects it.
  std::string input_format;
  std::optional<Size> frame_size;  // Of a camera or of bare frames, in place of the calibration's.
  bool waits_for_source = false;   // Retries a source that is not there at the start.

  std::vector<std::string> outputs;  // Files, URLs, pipes, "-", V4L2 devices or "null".
  std::string output_format;         // FFmpeg's name for the container of pipes and sockets.
  bool display = false;
  std::optional<double> segment;   // Seconds in each file of a recording.
  std::optional<double> duration;  // Seconds from the first frame.
  NetworkSettings network;
};

// The duration, the segments, the timeout and the rate. Throws UsageError.
void check_live_times(const LiveSettings& settings);

}  // namespace undistort
