#include <algorithm>

#include "app/commands.h"
#include "app/option_types.h"

namespace undistort::app {

void add_codec_options(CLI::App& command, RunSettings& settings) {
  const HelpSection section(command, "Codecs");
  using Words = std::vector<std::string>;
  EncodeSettings& encode = settings.encode;
  const std::vector<std::pair<std::string, DecoderChoice>> decoders = {
      {"auto", DecoderChoice::automatic}, {"hardware", DecoderChoice::hardware}, {"software", DecoderChoice::software}};
  add_word_option(command, "--decoder", settings.decoder, decoders,
                  "Where to decode (default: auto, on the GPU where that is exact)");
  command
      .add_option_function<int>(
          "--track", [&settings](int track) { settings.track = track; },
          "The one video track to correct, from 0 (default: the main one, and others that the calibration fits)")
      ->type_name("N");
  const std::vector<std::pair<std::string, ColorMatrix>> matrices = {
      {"bt601", ColorMatrix::bt601}, {"bt709", ColorMatrix::bt709}, {"bt2020", ColorMatrix::bt2020}};
  add_word_option(command, "--matrix", settings.matrix, matrices,
                  "The colour matrix of YUV video that does not state its own (default: bt601)");
  command.add_option("--codec", encode.codec, "FFmpeg's encoder (default: the input's codec)")->type_name("NAME");

  const auto set_options = [&encode](const Words& options) {
    for (const std::string& option : options) {
      const std::size_t equals = option.find('=');
      if (equals == option.npos) throw CLI::ValidationError("--codec-option", "'" + option + "' is not KEY=VALUE");
      encode.codec_options[option.substr(0, equals)] = option.substr(equals + 1);
    }
  };
  command.add_option_function<Words>("--codec-option", set_options, "An option of the encoder, such as crf=14")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--pix-fmt", encode.pixel_format, "FFmpeg's pixel format (default: the input's)")
      ->type_name("NAME");

  const auto set_dropped = [&encode](const Words& names) {
    for (const std::string& name : names) {
      encode.drop.insert(static_cast<Extra>(std::ranges::find(extra_names, name) - extra_names.begin()));
    }
  };
  command.add_option_function<Words>("--drop", set_dropped, "Leave this out of the output")
      ->type_name("KIND")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember(Words(extra_names.begin(), extra_names.end())));
}

}  // namespace undistort::app
