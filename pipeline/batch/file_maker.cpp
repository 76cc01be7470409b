#include "pipeline/batch/file_maker.h"

#include <spdlog/fmt/fmt.h>

#include <fstream>

#include "config/log.h"
#include "pipeline/batch/declared_size.h"
#include "pipeline/batch/recipe.h"
#include "pipeline/batch_loan.h"
#include "pipeline/output_file.h"
#include "pipeline/still_file.h"
#include "warp/stopwatch.h"

namespace undistort {

std::shared_ptr<FileMaker::Engine> FileMaker::engine_for(std::size_t treatment, FrameShape shape) {
  const Treatment& wanted = plan_.treatments[treatment];
  if (wanted.has_fixed_view) shape = {wanted.frame_size.value_or(shape.size)};
  std::unique_lock cache_lock(mutex_);
  std::shared_ptr<Engine> engine = engines_.get({treatment, shape}, std::make_shared<Engine>);
  cache_lock.unlock();

  const std::lock_guard lock(engine->mutex);
  if (!engine->undistorter) {
    engine->undistorter = std::make_shared<Undistorter>(wanted.corrector(), wanted.settings.engine, backend_);
    engine->undistorter->hold_view(shape);
    engine->shape = shape;
  }
  return engine;
}

void FileMaker::put_camera(std::size_t index, const std::string& name, const std::string& content) const {
  const std::filesystem::path path = folder_.path() / name;
  std::string present(content.size() + 1, '\0');
  present.resize(std::ifstream(path, std::ios::binary).read(present.data(), std::ssize(present)).gcount());
  if (present == content) return;
  if (present.empty() || overwrite_) return folder_.put(index, name, content);
  logger().warn("{}: has changed since it was made, and is kept; --overwrite replaces such files", path.string());
}

// They are named for their content, so that all shards and runs agree, and none replaces another's camera.
std::vector<std::string> FileMaker::write_cameras(Engine& engine, std::size_t index) const {
  const Treatment& treatment = plan_.treatments[plan_.files[index].treatment];
  if (treatment.has_fixed_view) return {};
  const std::lock_guard lock(engine.mutex);
  if (engine.cameras) return *engine.cameras;

  std::vector<CameraFile> files = engine.undistorter->correction(engine.shape.size).camera_files;
  if (treatment.writes_mask) {
    files.push_back({".mask.png", encode_still("mask.png", engine.undistorter->valid_mask(engine.shape.size).view)});
  }
  std::string all;
  for (const CameraFile& file : files) all += file.text;
  std::vector<std::string> names;
  for (const CameraFile& file : files) {
    names.push_back(fmt::format("{}-{:.12}{}", treatment.camera_stem, digest(all), file.suffix));
    put_camera(index, names.back(), file.text);
  }
  return engine.cameras.emplace(std::move(names));
}

MadeFile FileMaker::correct(std::size_t index, double most_pixels, const std::function<void(Progress)>& on_progress) {
  const BatchFile& file = plan_.files[index];
  MadeFile made;
  const auto reserve = [&](double pixels) {
    if (pixels > most_pixels) throw FramesTooLarge{pixels};
    made.frame_pixels = std::max(made.frame_pixels, pixels);
  };
  reserve(declared_pixels(file.input, file.kind));
  std::shared_ptr<Engine> engine;
  const auto lend_engine = [&](FrameShape shape) {
    reserve(1.0 * shape.size.width * shape.size.height);
    engine = engine_for(file.treatment, shape);
    return engine->undistorter;
  };
  const BatchLoan loan{*backend_, jpeg_models_, lend_engine, folder_.working_path(index)};
  const FileSettings settings{plan_.treatments[file.treatment].settings, {{file.input, folder_.path() / file.name}}};
  const FileReport report = undistort_file(settings, {.on_progress = on_progress, .batch = &loan});
  made.stats = report.stats;
  // For a still, this is all of its decoding.
  made.stats.stage_ms.capture += 1000 * report.stats.startup_seconds / static_cast<double>(report.stats.frames);
  made.outcome = {report.damage.empty() ? FileStatus::done : FileStatus::damaged,
                  fmt::format("{}", fmt::join(report.damage, "; ")), write_cameras(*engine, index),
                  report.stats.frames};
  made.outcome.omissions = report.omissions;
  return made;
}

MadeFile FileMaker::make(std::size_t index, double most_pixels, const std::function<void(Progress)>& on_progress) {
  const BatchFile& file = plan_.files[index];
  const double start = steady_seconds();
  const InputIdentity input = read_identity(file.input);
  if (file.required_input && !is_same_input(file.input, input, *file.required_input)) {
    throw Error("is not the input that the earlier output was made from; --overwrite replaces such files");
  }
  const std::filesystem::path working = folder_.working_path(index);
  const std::filesystem::path target = folder_.path() / file.name;
  const std::optional<FilePermissions> replaced = file.replaces ? FilePermissions::of(target) : std::nullopt;
  if (replaced) make_private_file(working, target);

  MadeFile made{{FileStatus::done}};
  if (const auto& document = plan_.treatments[file.treatment].document) {
    write_whole_file(working, document(), target);
  } else {
    made = correct(index, most_pixels, on_progress);
  }
  if (replaced) FilePermissions::of(target).value_or(*replaced).give_to(working);
  start_writeback(working);
  made.input = input;
  made.outcome.seconds = steady_seconds() - start;
  return made;
}

}  // namespace undistort
