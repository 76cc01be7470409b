#include "pipeline/batch/data_set.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <mutex>

#include "config/camera_choice.h"
#include "config/document/text.h"
#include "config/naming_errors.h"
#include "pipeline/batch/frame_size_vote.h"
#include "pipeline/batch/media_inputs.h"
#include "pipeline/batch/recipe.h"
#include "warp/thread_pool.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

// A data set's cameras, with the sizes that their pictures really have: they are often shrunk after the reconstruction.
class SetCameras {
 public:
  SetCameras(const DataSet& set, GeometrySettings geometry)
      : calibration_(set.calibration), geometry_(std::move(geometry)) {
    std::vector<FrameSizeVote> votes;
    votes.reserve(calibration_.cameras.size());
    for (const CameraRecord& camera : calibration_.cameras) votes.emplace_back(camera.size);
    for (const DataSet::Picture& picture : set.pictures) {
      if (picture.content == Content::picture) votes[picture.camera].add(picture.input);
    }
    std::ranges::transform(votes, std::back_inserter(frames_), &FrameSizeVote::winner);
  }

  // What no camera can do is a fault of the options.
  void require_any_view() const {
    for (std::size_t camera = frames_.size(); camera-- > 0;) {
      try {
        view(camera);
        return;
      } catch (const UsageError&) {
        if (camera == 0) throw;
      }
    }
  }

  Size frame(std::size_t camera) const { return frames_[camera]; }
  std::string recipe(std::size_t camera) const {
    return camera_numbers(calibration_.cameras[camera]) + " for " + to_string(frame(camera));
  }
  Corrector corrector(std::size_t camera) const {
    view(camera);  // A picture is corrected only if its camera is.
    return Corrector::with_calibration(alone(camera), geometry_);
  }

  const PinholeViews& views() {
    const std::lock_guard lock(mutex_);
    if (!views_.empty()) return views_;
    PinholeViews views(frames_.size());
    ThreadPool().for_each(static_cast<int>(views.size()), [&](int camera) {
      try {
        views[camera] = view(camera);
      } catch (const UsageError&) {  // Its pictures fail with this reason.
      }
    });
    return views_ = std::move(views);
  }

 private:
  Calibration alone(std::size_t camera) const {
    const CameraRecord& record = calibration_.cameras[camera];
    return {calibration_.origin + ", camera " + record.name, calibration_.format, {record}};
  }
  PinholeView view(std::size_t camera) const {
    if (!geometry_.view_file.empty() && Corrector::with_calibration(alone(camera), geometry_).follows_camera_file()) {
      throw UsageError(geometry_.view_file.string() +
                       ": records a turned view, and a data set keeps its poses; delete its source_from_view to take "
                       "only its camera");
    }
    return {alone(camera), geometry_, frame(camera)};
  }

  const Calibration calibration_;
  const GeometrySettings geometry_;
  std::vector<Size> frames_;
  std::mutex mutex_;
  PinholeViews views_;
};

void check_data_set_options(const BatchGroup& group) {
  if (group.writes_masks)
    throw UsageError("a data set has no camera files, so it takes no --masks; its own masks are warped");
  const GeometrySettings& geometry = group.settings.geometry;
  const ViewOptions& view = geometry.view;
  const bool is_turned = view.direction.yaw != 0 || view.direction.pitch != 0 || view.direction.roll != 0;
  if (is_turned || view.projection != Projection::pinhole || geometry.inverse || geometry.stereo != Stereo::off ||
      !geometry.camera.empty()) {
    throw UsageError(
        "a data set keeps its poses and gets a pinhole for each camera, so it takes no --rotate, "
        "--projection, --inverse, --stereo or --camera");
  }
}

void add_data_set(const DataSet& set, int number, const fs::path& folder, const BatchGroup& group, PlanBuilder& plan) {
  if (set.check_output) set.check_output(plan.output() / folder);
  const auto cameras = std::make_shared<SetCameras>(set, group.settings.geometry);
  cameras->require_any_view();
  for (const DataSet::Implied& file : set.implied) plan.add_implied(file.input, folder / file.name, number);
  const std::string view_recipe = geometry_recipe(group.settings.geometry);
  std::string whole_recipe = view_recipe;
  const auto add = [&](const fs::path& input, const fs::path& name, MediaKind kind, std::size_t treatment) {
    const FoundFile file(input);
    if (plan.is_output(file)) throw UsageError(input.string() + ": lies in the output folder; give -o another folder");
    plan.add(file, folder / name, kind, treatment);
  };

  std::map<std::tuple<std::size_t, MediaKind, Content>, std::size_t> treatments;
  for (const DataSet::Picture& picture : set.pictures) {
    const std::size_t camera = picture.camera;
    const MediaKind output_kind = media_kind_of_name(picture.name);
    const auto [treatment, is_new] = treatments.try_emplace({camera, output_kind, picture.content});
    if (is_new) {
      RunSettings settings = settings_for_kind(group, output_kind, false);
      Sampling& sampling = settings.engine.sampling;
      if (picture.content != Content::picture) {
        // The options are for the photographs.
        settings.encode = {.drop = settings.encode.drop};
        sampling.interpolation = Interpolation::automatic;
        sampling.content = Content::automatic;
      }
      if (sampling.content == Content::automatic) sampling.content = picture.content;
      treatment->second = plan.add_treatment({.recipe = view_recipe + coding_recipe(settings) + cameras->recipe(camera),
                                              .settings = settings,
                                              .corrector = [cameras, camera] { return cameras->corrector(camera); },
                                              .frame_size = cameras->frame(camera),
                                              .has_fixed_view = true,
                                              .data_set = number});
    }
    add(picture.input, picture.name, media_kind_of_name(picture.input), treatment->second);
    whole_recipe += picture.name.string() + '\0';
  }

  for (std::size_t camera = 0; camera < set.calibration.cameras.size(); ++camera)
    whole_recipe += cameras->recipe(camera);
  for (const DataSet::Document& document : set.documents) {
    const struct stat status = FoundFile(document.input).status;
    whole_recipe += fmt::format(" {} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }
  for (const DataSet::Document& document : set.documents) {
    const auto content = [cameras, document] {
      return document.rewrite ? document.rewrite(cameras->views()) : read_set_file(document.input).bytes;
    };
    add(document.input, document.name, MediaKind::other,
        plan.add_treatment(
            {.recipe = document.rewrite ? digest(whole_recipe) : "copy", .document = content, .data_set = number}));
  }
}

}  // namespace

CalibrationText read_set_file(const fs::path& path) {
  constexpr int max_megabytes = 16384;
  return {path.string(), naming_errors(path.string(), [&] { return read_bytes(path, max_megabytes); })};
}

void add_data_set_group(const BatchGroup& group, PlanBuilder& plan) {
  for (const GroupInput& input : group_inputs(group, plan)) {
    std::vector<DataSet> sets = find_nerfstudio_sets(input.file.path, group);
    if (sets.empty()) sets = find_colmap_sets(input.file.path, group);
    if (sets.empty()) {
      throw UsageError(input.file.path.string() +
                       ": is not a COLMAP model or a nerfstudio data set, so it needs a calibration; give one with -c");
    }
    check_data_set_options(group);
    plan.protect(group.settings.geometry.view_file);
    const int number = plan.new_data_set();  // A scene's splits count as one.
    for (const DataSet& set : sets) {
      add_data_set(set, number, input.file.is_folder() ? input.name : input.name.parent_path(), group, plan);
    }
  }
}

}  // namespace undistort
