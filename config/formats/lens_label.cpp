#include "config/formats/lens_label.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>

#include "config/document/text.h"
#include "warp/lens/lens.h"

namespace undistort {
namespace {

constexpr std::size_t longest_label = 200;
constexpr std::string_view fisheye_words = "fisheye equidistant kannala equisolid orthographic omnidir ftheta";
// Under whatever key, these can only be lens models.
constexpr std::string_view unmistakable_models =
    "division stereographic equisolid scaramuzza ocam ocamcalib ftheta cahvor cahvore";

std::optional<std::string> model_for_word(std::string_view word, int most_affixes = 4) {
  static const std::map<std::string_view, std::string_view> labels{
      {"", "plumbbob"},
      {"pinhole", "none no undistorted rectified"},
      {"radtan",
       "radialtangential radial radtan4 radtan5 radtan8 rationalpolynomial rational brownconrady inversebrownconrady "
       "modifiedbrownconrady brown opencv opencv5 opencv8 fullopencv rectilinear perspective standard"},
      {"fisheye",
       "equidistant equidistance equidist equi kannalabrandt kannalabrandt4 kannalabrandt8 kannalabrandtk3 kb kb4 kb8"},
      {"unified", "omni omnidir mei"},
      {"extended_unified", "eucm extendedunified"},
      {"double_sphere", "ds doublesphere"}};
  for (const auto& [model, words] : labels) {
    if (is_among(word, words)) return std::string(model);
  }
  if (is_lens_model(std::string(word))) return std::string(word);
  // Programs print a constant with its scope: distortion.kannala_brandt4, CameraModel.Fisheye, RS2_DISTORTION_NONE.
  for (const std::string_view affix :
       {"rs2", "rs", "dai", "cv2", "cv", "opencv", "pinhole", "distortion", "camera", "lens", "model", "type"}) {
    if (word.size() <= affix.size() || most_affixes == 0) continue;
    std::optional<std::string> model;
    if (word.starts_with(affix)) model = model_for_word(word.substr(affix.size()), most_affixes - 1);
    if (!model && word.ends_with(affix))
      model = model_for_word(word.substr(0, word.size() - affix.size()), most_affixes - 1);
    if (model) return model;
  }
  return std::nullopt;
}

// Devices that number their models. Another key of the same camera tells which device it is.
std::optional<std::string> model_for_device_label(const Field& label) {
  const Field& camera = *label.parent();
  const std::optional<double> number = parse_number(label.text());
  const std::string word = number ? fmt::format("{}", *number) : simplified(label.text());
  if (camera.find("ppx") != nullptr && is_among(label.key(), "model distortionmodel distortion")) {
    if (word == "0") return "pinhole";
    if (is_among(word, "1 2 4")) return "radtan";
    if (word == "3" || word.ends_with("ftheta")) return "fov";  // RealSense's name for it.
    if (word == "5") return "fisheye";
  }
  if (camera.find("distortioncoeff") != nullptr && label.key() == "cameratype") {  // OAK.
    if (word == "0") return "radtan";
    if (word == "1") return "fisheye";
  }
  return std::nullopt;
}

// How surely a key is that of a lens model, the surest first.
enum class LabelRank : std::uint8_t {
  distortion,  // distortion_model
  camera,      // camera_model, which often holds a product's name.
  vague,       // type
  other
};

LabelRank rank_of_label(const Field& label) {
  const std::string& key = label.key();
  const Field& holder = *label.parent();
  if (holder.find("data") != nullptr && holder.find("rows") != nullptr) return LabelRank::other;  // A matrix's type.
  const auto is_of_lens = [](std::string_view name) {
    return has_any(name, "dist projection intrinsic") && !has_any(name, "distance undist reprojection error");
  };
  if (is_among(key, "distortionid distortionname distortionlabel distortionfunction")) return LabelRank::distortion;
  const bool is_kind = has_any(key, "model type kind") || is_among(key, "lensclass lensfamily");
  if (is_of_lens(key) && (is_kind || key.ends_with("mode") ||
                          (is_among(key, "distortion projection") && label.count() < 4 && !parse_number(label.text()) &&
                           !label.text().starts_with('[')))) {
    return has_any(key, "dist") ? LabelRank::distortion : LabelRank::camera;
  }
  if (is_among(key, "model type name kind") && has_any(holder.key(), "distortion coef")) return LabelRank::distortion;
  if (is_among(key, "model modeltype modelname modelid modelindex modelenum lens optics") ||
      (is_among(key, "id index enum value") && is_among(holder.key(), "model cameramodel lensmodel")) ||
      (is_kind && has_any(key, "cam lens calib") && !has_any(key, "path file board pattern target")))
    return LabelRank::camera;
  return is_among(key, "type kind") ? LabelRank::vague : LabelRank::other;
}

// Whether a value that is not a known label still seems meant as one.
bool seems_a_model(const Field& label, LabelRank rank) {
  const std::string word = simplified(label.text());
  if (rank == LabelRank::other) return is_among(word, unmistakable_models);
  if (rank == LabelRank::distortion) return true;
  if (parse_number(label.text()))
    return is_among(name_words(label.name()).back(),
                    "model type kind id index enum value cameramodel cameratype lensmodel lenstype") ||
           is_among(label.key(), "model type");
  if (has_any(word,
              "fish kannala equi omni spher poly theta radial tangent division distort ortho cahv scara ocam prism "
              "pinhole brown catadi stereographic")) {
    return true;
  }
  // A product's name mostly has digits or spaces.
  const bool is_one_word = std::ranges::none_of(
      label.text(), [](char c) { return (c >= '0' && c <= '9') || c == ' ' || c == '.' || c == '/'; });
  const bool has_maker = label.parent()->find_among("make maker manufacturer vendor brand") != nullptr &&
                         is_among(label.key(), "model cameramodel");
  return rank == LabelRank::camera && is_one_word && !word.empty() && !has_maker &&
         !is_among(word,
                   "camera color colour rgb rgbd gray grey mono monocular stereo depth graydepth rgbdepth ir infrared "
                   "thermal usb csi ip webcam left right intrinsic intrinsics unknown default chessboard checkerboard "
                   "charuco gopro kinect realsense iphone logitech zed oak oakd picamera tello dji basler flir "
                   "arducam picam brio lifecam pixel");
}

// fisheye_model, is_fisheye, Calibrate_UseFisheyeModel and the like.
bool is_fisheye_flag(const Field& field) {
  if (!has_any(field.key(), "fisheye") || !is_among(simplified(field.text()), "0 1 00 10 true false yes no on off"))
    return false;
  return std::ranges::all_of(name_words(field.name()), [](const std::string& word) {
    return is_among(word,
                    "fisheye fish eye isfisheye usefisheye fisheyemodel is use using b model lens camera cam calibrate "
                    "calib calibration enable enabled mode flag distortion");
  });
}

// Sets `hint` to a value that speaks of a fisheye. False if the section holds a camera, whose own words those are.
bool find_hint(const Field& section, const Field*& hint, int& budget) {
  if (section.children().empty()) {
    const bool is_switched_on =
        has_any(section.key(), fisheye_words) && is_among(simplified(section.text()), "1 true yes on");
    if (is_switched_on || has_any(simplified(section.text().substr(0, longest_label)), fisheye_words)) hint = &section;
  }
  for (const auto& child : section.children()) {
    if (is_among(child->key(), "fx k mtx matrix cameramatrix intrinsics intrinsic intrinsicmatrix focallength"))
      return false;
    if (child->name().empty() && child->children().empty() && parse_number(child->text())) break;
    if (--budget < 0) break;
    if (!find_hint(*child, hint, budget)) return false;
  }
  return true;
}

class ClaimSearch {
 public:
  // Returns whether anything has been found that ends the search.
  bool look_at_children(const Field& holder) {
    for (const auto& child : holder.children()) {
      if (child->children().empty() && !child->text().empty() && !child->name().empty()) look_at(*child);
    }
    return !claim_.model.empty() || (claim_.unknown != nullptr && !claim_.may_describe_hardware);
  }

  // A section such as `metadata: {lens: fisheye}` speaks for the camera. What any other says is only a hint, as it may
  // be about another sensor.
  void look_at_sections(const Field& holder) {
    // Results and corner lists are far longer than settings.
    constexpr int most_settings = 500;
    if (holder.children().size() > most_settings) return;
    for (const auto& child : holder.children()) {
      int budget = most_settings;
      const Field* hint = nullptr;
      if (child->is_group() || !find_hint(*child, hint, budget)) continue;
      if (hint != nullptr) claim_.fisheye_hint = hint;
      if (is_among(child->key(),
                   "meta metadata info camerainfo lensinfo camera lens model cameramodel lensmodel projection "
                   "calibration settings config options flags")) {
        look_at_children(*child);
      }
    }
  }

  void note_name(const Field& field) {
    if (has_any(field.key(), fisheye_words)) claim_.fisheye_hint = &field;
    // A camera may be called `fisheye`, but only a model has this name.
    if (field.key().starts_with("kannalabrandt") && claim_.model.empty()) offer(field, "fisheye", LabelRank::vague);
  }

  ModelClaim result() const {
    ModelClaim claim = claim_;
    // A camera_model that we do not know may be a product's name, if distortion_model settles the matter.
    if (!claim.model.empty() && rank_ < unknown_rank_ && unknown_rank_ > LabelRank::distortion && !is_unknown_a_lens_)
      claim.unknown = nullptr;
    return claim;
  }

 private:
  void look_at(const Field& field) {
    if (is_fisheye_flag(field)) return offer(field, field.is_true() ? "fisheye" : "radtan", LabelRank::camera);
    if (field.text().size() > longest_label) return;
    const LabelRank rank = rank_of_label(field);
    const std::string word = simplified(field.text());
    if (rank == LabelRank::other && (parse_number(field.text()) || field.key().ends_with("id") ||
                                     has_any(field.key(), "name label topic path file dir")))
      return;

    std::optional<std::string> model = model_for_device_label(field);
    // Under any other key, such a word is in doubt: it may be about the output.
    if (!model && (rank != LabelRank::other || !is_among(word, unmistakable_models))) model = model_for_label(field);
    if (!model) {
      if (!seems_a_model(field, rank)) return;
      const bool is_number = parse_number(field.text()).has_value();
      const bool is_a_lens = !is_number && seems_a_model(field, LabelRank::vague);
      const bool is_hardware =
          !is_number && !is_a_lens && is_among(field.key(), "cameratype camtype calibrationtype calibtype lens optics");
      if (claim_.unknown != nullptr && (is_hardware || (!claim_.may_describe_hardware && unknown_rank_ <= rank)))
        return;
      claim_.may_describe_hardware = is_hardware;
      claim_.unknown = &field;
      unknown_rank_ = rank;
      is_unknown_a_lens_ = is_a_lens;
    } else if (*model == "pinhole") {
      // A pinhole goes with either kind of distortion, and only `none` says that there is none.
      if (rank == LabelRank::distortion && word != "pinhole") offer(field, *model, rank);
    } else if (!model->empty() &&
               (rank <= LabelRank::camera || (*model == "fisheye" && field.key().ends_with("model")) ||
                has_any(word, "fisheye equi kannala kb4 kb8 radtan tangential conrady rational sphere eucm unified"))) {
      // Elsewhere, words such as `opencv` and `standard` need not speak of the model.
      offer(field, *model, rank);
    }
  }

  void offer(const Field& label, const std::string& model, LabelRank rank) {
    // Mei's model is a sphere with radial-tangential distortion, or with none, and files name both parts.
    const auto refines = [](const std::string& whole, const std::string& part) {
      return (whole == "unified" && part == "radtan") ||
             (part == "pinhole" && is_among(whole, "unified double_sphere extended_unified"));
    };
    if (model == claim_.model || refines(claim_.model, model)) return;
    if (claim_.label != nullptr && !refines(model, claim_.model)) {
      // Between OpenCV's two, the surer key wins, and the other stays as a hint.
      const bool are_opencvs =
          is_among(model, "radtan fisheye pinhole") && is_among(claim_.model, "radtan fisheye pinhole");
      if (rank == rank_ || !are_opencvs) claim_.rival = rank < rank_ ? claim_.label : &label;
      if (model == "fisheye") claim_.fisheye_hint = &label;
      if (rank >= rank_) return;
    }
    claim_.model = model;
    claim_.label = &label;
    rank_ = rank;
    if (model == "fisheye") claim_.fisheye_hint = &label;
  }

  ModelClaim claim_;
  LabelRank rank_ = LabelRank::other;
  LabelRank unknown_rank_ = LabelRank::other;
  bool is_unknown_a_lens_ = false;
};

}  // namespace

std::optional<std::string> model_for_label(const Field& label) {
  if (std::optional<std::string> model = model_for_word(simplified(label.text()))) return model;
  // The names in our own camera files.
  return is_lens_model(label.text()) ? std::optional(label.text()) : std::nullopt;
}

std::string unknown_model_words(const Field& label) {
  return "the lens model '" + printable(label.text()) + "' is not supported";
}

void fail_unknown_model(const Field& label) { label.fail(unknown_model_words(label)); }

ModelClaim find_model_claim(const Field& camera, std::initializer_list<const Field*> parts) {
  ClaimSearch search;
  for (const Field* part : parts) {
    if (part == nullptr || part == &camera) continue;
    search.note_name(*part);
    search.look_at_children(*part);
  }
  for (const Field* level = &camera; level != nullptr; level = level->parent()) {
    search.note_name(*level);
    search.look_at_sections(*level);
    if (search.look_at_children(*level)) break;
  }
  return search.result();
}

}  // namespace undistort
