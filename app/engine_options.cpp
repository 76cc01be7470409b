#include <map>

#include "app/commands.h"

namespace undistort::app {
namespace {

template <class Choice>
void add_named_choice(CLI::App& command, const std::string& option, Choice& value,
                      const std::vector<std::pair<std::string, Choice>>& choices, const std::string& help) {
  const std::map<std::string, Choice> by_name(choices.begin(), choices.end());
  command
      .add_option_function<std::string>(
          option, [&value, by_name](const std::string& name) { value = by_name.at(name); }, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->group("Sampling and hardware");
}

}  // namespace

void add_engine_options(CLI::App& command, EngineSettings& settings) {
  const std::string group = "Sampling and hardware";
  using enum Interpolation;
  add_named_choice(command, "--interp", settings.sampling.interpolation,
                   {{"nearest", nearest}, {"linear", linear}, {"cubic", cubic}, {"lanczos", lanczos}},
                   "The filter (default: cubic)");
  command.add_flag("!--no-antialias", settings.sampling.antialias, "Do not widen the filter where the picture shrinks")
      ->group(group);
  add_named_choice(command, "--backend", settings.backend,
                   {{"auto", BackendChoice::automatic}, {"cuda", BackendChoice::cuda}, {"cpu", BackendChoice::cpu}},
                   "Where to warp (default: auto, the GPU if one works)");
  command.add_option("--gpu", settings.gpu, "The CUDA device, from 0")->check(CLI::Range(0, 1023))->group(group);
  command.add_option("--threads", settings.threads, "Threads for maps and CPU warps (default: one for each core)")
      ->check(CLI::Range(1, 1024))
      ->group(group);
  command.add_option("--pinned-memory", settings.pinned_memory, "The most memory to pin (default: 1GiB)")
      ->transform(CLI::AsSizeValue(false))
      ->group(group);
}

}  // namespace undistort::app
