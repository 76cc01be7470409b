#include "config/corrector.h"

#include <algorithm>
#include <cmath>

#include "config/camera_info.h"
#include "config/log.h"
#include "config/map_file.h"
#include "config/naming_errors.h"
#include "config/rig.h"
#include "warp/view/camera_mapping.h"
#include "warp/view/reframing.h"

namespace undistort {
namespace {

std::optional<double> stored_focal_ratio(const Eye& eye, int quarter_turns) {
  const auto share = [&](const Camera& camera) {
    const Vec2 focal = camera.focal_length();
    return quarter_turns % 2 == 0 ? focal.x / camera.size().width : focal.y / camera.size().height;
  };
  const std::string& model = eye.view.camera.spec().model;
  if (model == "cylindrical" || model == "equirectangular") return std::nullopt;
  return share(eye.view.camera) / share(eye.source);
}

double stored_pixel_shape(Vec2 focal, int quarter_turns) {
  return quarter_turns % 2 == 0 ? focal.y / focal.x : focal.x / focal.y;
}

double degrees_across(const Camera& camera) {
  const auto bearing = [&](double x) {
    const Vec3 ray = camera.unproject({x, frame_center(camera.size()).y});
    return std::atan2(ray.x, ray.z);
  };
  return degrees(bearing(camera.size().width - 1) - bearing(0));
}

class IdentityMapping final : public Mapping {
 public:
  explicit IdentityMapping(Size size) : size_(size) {}
  Size source_size() const override { return size_; }
  Size output_size() const override { return size_; }
  void source_from_output(std::span<const Vec2> output, std::span<Vec2> source) const override {
    std::ranges::copy(output, source.begin());
  }

 private:
  Size size_;
};

Reframing turned_back(Size upright, int quarter_turns) {
  return {turning(upright, -quarter_turns), turned(upright, quarter_turns)};
}

// An ST map fits any size, but only one way up.
Size likely_source(const StoredMap& map, FrameShape frame) {
  const Size shown = turned(frame.size, frame.quarter_turns);
  return map.is_st && same_aspect(map.size, shown) && !same_aspect(map.size, frame.size) ? shown : frame.size;
}

}  // namespace

struct Corrector::State {
  GeometrySettings settings;
  std::optional<Rig> rig;
  std::shared_ptr<const StoredMap> map;

  bool is_side_by_side() const { return settings.stereo == Stereo::side_by_side; }

  FrameShape picture_in(FrameShape frame) const {
    if (!is_side_by_side()) return frame;
    if (frame.size.width % 2 != 0) {
      throw UsageError("a side-by-side frame needs an even width, and this one is " + to_string(frame.size));
    }
    return {{frame.size.width / 2, frame.size.height}, frame.quarter_turns, frame.mirrored};
  }

  Placement place_picture(Size calibrated, FrameShape picture) const {
    return naming_errors(map ? settings.map.string() : rig->origin(),
                         [&] { return place(calibrated, picture, settings.aspect_change); });
  }

  std::pair<Correction, Placement> fit(FrameShape frame) const {
    if (map) {
      const Placement placement = place_picture(map->source.value_or(likely_source(*map, frame)), frame);
      const auto mapping = std::make_shared<StoredMapping>(map, placement.calibrated);
      const Mat2& scale = placement.upright_from_calibrated.linear;
      return {{.mappings = {reframed(mapping, {placement.stored_from_calibrated(), frame.size},
                                     turned_back(map->size, placement.quarter_turns))},
               .source_pixel_shape = stored_pixel_shape({scale.x.x, scale.y.y}, placement.quarter_turns)},
              placement};
    }

    const auto set_up = [&] { return rig->setup(picture_in(frame)); };
    const Setup setup = is_side_by_side() ? naming_errors("--stereo splits one input into halves", set_up) : set_up();
    const int turns = setup.placement.quarter_turns;
    Correction correction{.focal_ratio = stored_focal_ratio(setup.eyes[0], turns),
                          .field_of_view = degrees_across(setup.eyes[0].view.camera),
                          .source_pixel_shape = stored_pixel_shape(setup.eyes[0].source.focal_length(), turns),
                          .output_pixel_shape = stored_pixel_shape(setup.eyes[0].view.camera.focal_length(), turns)};
    if (!is_side_by_side()) correction.camera_matrix = stored_camera_matrix(setup.eyes[0].view, turns);
    for (const Eye& eye : setup.eyes) {
      const bool is_right = settings.stereo == Stereo::right || !correction.mappings.empty();
      const std::string name = settings.stereo == Stereo::off ? "camera" : is_right ? "right" : "left";
      correction.camera_files.push_back(
          {(is_side_by_side() ? "." + name : "") + ".camera.yaml", camera_info_text(eye.view, name, turns)});
      correction.mappings.push_back(reframed(std::make_shared<CameraMapping>(eye),
                                             turned_back(eye.source.size(), turns),
                                             turned_back(eye.view.camera.size(), turns)));
    }
    if (correction.output_size().width > max_frame_side) throw UsageError("the two views together are too wide");
    return {correction, setup.placement};
  }
};

Corrector::Corrector(const GeometrySettings& settings) {
  auto state = std::make_shared<State>();
  state->settings = settings;
  if (settings.map.empty()) {
    state->rig.emplace(settings).report();
  } else {
    state->map = std::make_shared<StoredMap>(read_stored_map(settings));
  }
  state_ = std::move(state);
}

Corrector Corrector::with_calibration(const Calibration& calibration, const GeometrySettings& settings) {
  Corrector corrector;
  corrector.state_ = std::make_shared<State>(State{settings, Rig(calibration, settings)});
  corrector.state_->rig->report();
  return corrector;
}

Corrector Corrector::unchanging() {
  Corrector corrector;
  corrector.state_ = std::make_shared<State>();
  return corrector;
}

Correction Corrector::fit(FrameShape frame) const {
  if (!state_->rig && !state_->map) return {{std::make_shared<IdentityMapping>(frame.size)}};
  const auto [correction, placement] = state_->fit(frame);
  placement.report();
  return correction;
}

Correction Corrector::refit(FrameShape first, FrameShape frame) const {
  auto [correction, before] = state_->fit(first);
  if (frame == first) return correction;
  const FrameShape picture = state_->picture_in(frame);
  const Placement now = state_->place_picture(before.calibrated, picture);
  logger().info("the frames change from {} to {}; the view stays the same", to_string(first.size),
                to_string(frame.size));
  const Reframing source{now.stored_from_calibrated() * inverse(before.stored_from_calibrated()), picture.size};
  for (auto& mapping : correction.mappings) mapping = reframed(mapping, source, {{}, mapping->output_size()});
  return correction;
}

Eye Corrector::eye(std::optional<Size> frame) const {
  if (!state_->rig || state_->is_side_by_side()) throw UsageError("points need the calibration of one camera");
  return state_->rig->eye(frame);
}

bool Corrector::turns_axis() const { return state_->rig && state_->rig->turns_axis(); }
bool Corrector::follows_camera_file() const { return state_->rig && state_->rig->follows_camera_file(); }

std::vector<std::filesystem::path> Corrector::input_files() const { return state_->settings.files(); }

std::optional<Size> Corrector::natural_size() const {
  if (state_->map) return state_->map->source.value_or(state_->map->size);
  std::optional<Size> size = state_->rig->natural_size();
  if (size && state_->is_side_by_side()) size->width *= 2;
  return size;
}

}  // namespace undistort
