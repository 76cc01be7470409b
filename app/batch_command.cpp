#include <algorithm>
#include <charconv>
#include <iostream>
#include <set>

#include "app/commands.h"
#include "app/config_file.h"
#include "app/exit_code.h"
#include "app/option_types.h"
#include "app/progress.h"
#include "app/signals.h"
#include "config/document/text.h"
#include "config/log.h"
#include "pipeline/batch/batch_report.h"
#include "pipeline/batch/manifest.h"
#include "pipeline/batch/resume.h"
#include "pipeline/batch/undistort_batch.h"
#include "warp/error.h"

namespace undistort::app {
namespace {

struct BatchArguments {
  BatchSettings settings;
  BatchGroup group;
  std::vector<std::string> inputs;
  std::string manifest;
  bool dry_run = false;
};

// CLI11 would read a path only up to its first space.
CLI::Option* add_batch_path(CLI::App& command, const std::string& name, std::filesystem::path& path, const char* type,
                            const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&path](const std::string& text) { path = text; }, help)
      ->type_name(type);
}

// Those that a manifest may also give to a group.
void add_group_options(CLI::App& command, BatchGroup& group) {
  RunSettings& settings = group.settings;
  add_batch_path(command, "--list", group.list, "FILE", "A file that names inputs, one on each line; - is a pipe");
  add_geometry_options(command, settings.geometry);
  add_word_option<Stereo, Stereo>(
      command, "--stereo", settings.geometry.stereo,
      {{"left", Stereo::left}, {"right", Stereo::right}, {"side-by-side", Stereo::side_by_side}},
      "Rectify a pair: the camera that took all the inputs; run once for each");
  command.add_flag("--masks", group.writes_masks,
                   "Beside each camera file, a picture that is white where there is no fill");
  add_batch_path(command, "--image-folder", group.image_folder, "DIR", "A COLMAP model's images (default: images)");
  add_batch_path(command, "--mask-folder", group.mask_folder, "DIR", "Their masks (default: masks, beside them)");
  command.add_option("--still-type", group.still_type, "Write stills as jpg, png, ... (default: as they are)")
      ->type_name("EXT");
  command.add_option("--video-type", group.video_type, "Write videos as mp4, mkv, ... (default: as they are)")
      ->type_name("EXT");
  command.add_option("--rate", settings.rate, "Frames a second of bare streams (default: their own, or 25)")
      ->type_name("FPS");
  add_codec_options(command, settings);
  add_engine_options(command, settings.engine);
}

void apply_group_options(BatchGroup& group, std::vector<std::string> words) {
  CLI::App parser;
  parser.set_help_flag();
  add_group_options(parser, group);
  std::set<std::string> seen;
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    const CLI::Option* option = parser.get_option_no_throw(name);
    if (option == nullptr) throw UsageError("'" + printable(name.substr(2)) + "' is not a key that a group can have");
    const bool takes_one =
        option->get_items_expected_max() == 1 && option->get_multi_option_policy() == CLI::MultiOptionPolicy::Throw;
    if (!seen.insert(name).second && takes_one) throw UsageError("'" + name.substr(2) + "' takes one value");
  }
  std::ranges::reverse(words);
  try {
    parser.parse(words);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const char* name : {"--backend", "--gpu", "--threads", "--pinned-memory"}) {
    if (parser.count(name) > 0) throw UsageError(std::string(name) + " is for the whole batch, not for a group");
  }
}

Shard parse_shard(const std::string& text) {
  Shard shard;
  const auto read = [](std::string_view word, int& number) {
    const std::from_chars_result result = std::from_chars(word.data(), word.data() + word.size(), number);
    return result.ec == std::errc{} && result.ptr == word.data() + word.size();
  };
  const std::size_t slash = text.find('/');
  if (slash == text.npos || !read(text.substr(0, slash), shard.index) || !read(text.substr(slash + 1), shard.count)) {
    throw CLI::ValidationError("--shard", "'" + text + "' is not I/N, such as 0/4");
  }
  return shard;
}

BatchSettings batch_settings(const BatchArguments& arguments, const std::filesystem::path& config) {
  BatchSettings settings = arguments.settings;
  BatchGroup group = arguments.group;
  group.inputs.assign(arguments.inputs.begin(), arguments.inputs.end());
  settings.engine = group.settings.engine;
  settings.other_inputs = {config, arguments.manifest};
  if (!arguments.manifest.empty()) settings.groups = read_manifest(arguments.manifest, group, apply_group_options);
  if (!group.inputs.empty() || !group.list.empty()) settings.groups.push_back(group);
  if (settings.groups.empty()) throw UsageError("give files or folders, a --list or a --manifest (see --help)");
  return settings;
}

void run_batch_command(const BatchSettings& settings, bool dry_run) {
  BatchPlan plan = plan_batch(settings);
  if (dry_run) {
    compare_with_outputs(plan, settings);
    std::cout << plan_lines(plan, settings.output) << std::flush;
    logger().info("{}", batch_summary(plan));
    return;
  }

  const BatchReport report = [&] {
    ProgressBar bar;
    return undistort_batch(
        plan, settings,
        {.interrupt = interruption_descriptor(), .on_progress = [&](BatchProgress progress) { bar.update(progress); }});
  }();
  if (report.interrupted) {
    throw Error(fmt::format("{}, with {}; the same command resumes",
                            report.stopped_by.empty() ? "interrupted" : "stopped by " + report.stopped_by,
                            batch_summary(plan)));
  }
  const bool is_flawed = has_bad_files(plan);
  logger().log(is_flawed ? spdlog::level::warn : spdlog::level::info, "{}, in {:.2f} s; the report is {}",
               batch_summary(plan), report.stats.seconds, report.report.string());
  if (is_flawed) throw CLI::RuntimeError(exit_damaged);
}

}  // namespace

void add_batch_command(CLI::App& program) {
  CLI::App& command = *program.add_subcommand("batch", "Correct folders of videos and stills, or a whole data set");
  const auto arguments = std::make_shared<BatchArguments>();
  BatchSettings& settings = arguments->settings;
  const auto add_count = [&](const char* name, int& count, const char* help) {
    command.add_option(name, count, help)->check(CLI::Range(1, 1024).description(""))->type_name("N");
  };

  command.add_option("input", arguments->inputs, "Files and folders; without -c, a COLMAP model or a transforms.json")
      ->type_name("PATH");
  add_batch_path(command, "-o,--output", settings.output, "DIR", "The folder that mirrors the inputs")->required();
  command.add_option("--manifest", arguments->manifest, "YAML that gives groups of inputs their own options")
      ->type_name("FILE");
  add_group_options(command, arguments->group);
  command.add_flag("--dry-run", arguments->dry_run, "Print the plan, and write nothing");
  command.add_flag("--overwrite", settings.overwrite,
                   "Replace files that no batch made from these inputs, or that were changed");
  command.add_flag("--redo", settings.redo, "Correct finished files again");
  command
      .add_option_function<std::string>(
          "--shard", [&settings](const std::string& text) { settings.shard = parse_shard(text); },
          "Do only part I of N, with I from 0")
      ->type_name("I/N");
  add_count("--workers", settings.workers, "Processes, which take the GPUs in turn (default: one for each GPU)");
  add_count("--jobs", settings.jobs, "Files at once in each (default: enough to fill the codecs and cores)");
  command
      .add_option("--memory", settings.memory,
                  "For the files in progress, such as 8GiB (default: half of what is free)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  command
      .add_option("--timeout", settings.timeout, "Give up on a file that yields no frame for this long (default: 600)")
      ->type_name("SECONDS");
  add_batch_path(command, "--report", settings.report, "FILE",
                 "A line of JSON for each file (default: DIR/undistort-report.jsonl)");
  add_batch_path(command, "--stats", settings.stats, "FILE", "Write the run's rates and times as JSON");
  add_common_options(command,
                     "batch photos clips -c camera.yaml -o corrected\n"
                     "Example: undistort batch scene/sparse/0 -o scene-pinhole\n"
                     "The same command again resumes.");
  command.callback([arguments, &command] {
    run_batch_command(batch_settings(*arguments, config_file(command)), arguments->dry_run);
  });
}

}  // namespace undistort::app
