#include "app/commands.h"
#include "app/option_types.h"

namespace undistort::app {

void add_source_options(CLI::App& command, LiveSettings& settings) {
  const HelpSection section(command, "Cameras and streams");
  command
      .add_option(
          "--input-format", settings.input_format,
          "A camera's format (default: the fastest); for a pipe, its container or the pixel format of bare frames")
      ->type_name("NAME");
  add_size_option(command, "--frame-size", settings.frame_size,
                  "Of a camera or of bare frames (default: the calibration's)");
  command.add_option("--rate", settings.rate, "Frames a second to ask a camera for, or of a bare stream")
      ->type_name("FPS");
  command.add_flag("--wait", settings.waits_for_source, "Keep trying a camera or a URL that is not there yet");
  NetworkSettings& network = settings.network;
  command.add_option("--timeout", network.timeout, "Reconnect after this much silence (default: 5)")
      ->type_name("SECONDS");
  add_word_option<RtspTransport, RtspTransport>(command, "--rtsp-transport", network.rtsp_transport,
                                                {{"tcp", RtspTransport::tcp}, {"udp", RtspTransport::udp}},
                                                "How RTSP carries its media (default: tcp)");
  command.add_option("--ca-file", network.ca_file, "Certificates to trust in place of the system's")->type_name("FILE");
  command.add_flag("--insecure", network.insecure, "Do not verify TLS certificates");
}

}  // namespace undistort::app
