#include "app/commands.h"
#include "app/option_types.h"

namespace undistort::app {

void add_engine_options(CLI::App& command, EngineSettings& settings) {
  const HelpSection section(command, "The engine");
  using enum Interpolation;
  const std::vector<std::pair<std::string, Interpolation>> filters = {
      {"nearest", nearest}, {"linear", linear}, {"cubic", cubic}, {"lanczos", lanczos}};
  const std::vector<std::pair<std::string, BackendChoice>> backends = {
      {"auto", BackendChoice::automatic}, {"cuda", BackendChoice::cuda}, {"cpu", BackendChoice::cpu}};
  add_word_option(command, "--interp", settings.sampling.interpolation, filters,
                  "The filter (default: cubic, or nearest for depth and labels)");
  add_word_option<Content, Content>(
      command, "--content", settings.sampling.content,
      {{"picture", Content::picture}, {"depth", Content::depth}, {"labels", Content::labels}},
      "What the values mean (default: frames of one channel are judged by their\nvalues and names)");
  command.add_flag_callback(
      "--no-antialias", [&settings] { settings.sampling.antialias = false; },
      "Do not widen the filter where the picture shrinks");
  add_word_option(command, "--backend", settings.backend, backends,
                  "Where to warp (default: auto, the GPU unless the job is short)");
  command.add_option("--gpu", settings.gpu, "The CUDA device, from 0")
      ->check(CLI::Range(0, 1023).description(""))
      ->type_name("N");
  add_word_option<Transfer, Transfer>(
      command, "--transfer", settings.transfer,
      {{"auto", Transfer::automatic}, {"copy", Transfer::copy}, {"mapped", Transfer::mapped}},
      "Copy frames to the GPU, or let it read host memory (default: auto)");
  command.add_option("--threads", settings.threads, "Threads for maps and CPU warps (default: one for each core)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  command
      .add_option("--pinned-memory", settings.pinned_memory, "The most memory to pin, such as 256MiB (default: 1GiB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
}

}  // namespace undistort::app
