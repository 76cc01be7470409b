#include "config/formats/opencv_lens.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "config/document/text.h"
#include "config/formats/lens_label.h"

namespace undistort {
namespace {

constexpr std::string_view radial_keys =
    "radial radialdistortion radialcoeffs radialcoefficients radialdistortioncoeffs radialdistortioncoefficients";
constexpr std::string_view tangential_keys =
    "tangential tangentialdistortion tangentialcoeffs tangentialcoefficients tangentialdistortioncoeffs "
    "tangentialdistortioncoefficients";

bool is_opencv_count(std::size_t count) { return count == 4 || count == 5 || count == 8 || count == 12 || count == 14; }

bool are_zero_from(const std::vector<double>& terms, std::size_t first) {
  return first >= terms.size() ||
         std::all_of(terms.begin() + static_cast<int>(first), terms.end(), [](double k) { return k == 0; });
}

bool has_named_terms(const Field& holder) {
  return holder.find({"k1", "alpha", "d1"}) != nullptr || holder.find_among(radial_keys) != nullptr;
}

// The coefficients that a file gives, before it is known what they mean.
struct OpenCvTerms {
  std::vector<double> values;  // In the order of OpenCV's standard model.
  const Field* field;
  bool is_list = true;
  // Named terms that only a fisheye usually has: k1 to k4, without k5.
  const Field* lone_k4 = nullptr;

  // Named k3 and k4 are a fisheye's third and fourth. So are p1 and p2, in files that have no other place for them.
  std::vector<double> for_fisheye() const {
    if (is_list || values[2] != 0 || values[3] != 0 || !are_zero_from(values, 6)) return values;
    return {values[0], values[1], values[4], values[5]};
  }
};

OpenCvTerms read_named_terms(const Field& holder) {
  if (const Field* second = holder.find("d1"); second != nullptr && holder.find("k1") == nullptr) {
    OpenCvTerms terms{.field = second};
    for (int i = holder.find("d0") != nullptr ? 0 : 1; const Field* term = holder.find("d" + std::to_string(i)); ++i)
      terms.values.push_back(term->number());
    return terms;
  }
  for (const char* key : {"k0", "k7", "p0", "p3", "p4", "t1", "t2", "b1", "b2"}) {
    if (const Field* term = holder.find(key); term != nullptr && term->count() == 1 && term->number() != 0)
      term->fail("OpenCV has no such coefficient; its names are k1, k2, p1, p2, k3...");
  }
  OpenCvTerms terms{
      holder.numbers_or_zeros({"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6", "s1", "s2", "s3", "s4", "taux", "tauy"}),
      holder.find("k1"), false};
  if (const Field* k4 = holder.find("k4");
      k4 != nullptr && holder.find("k5") == nullptr && (holder.find("p1") == nullptr || k4->number() != 0)) {
    terms.lone_k4 = k4;
  }
  const auto fill = [&](const Field* list, std::initializer_list<std::size_t> places) {
    if (list == nullptr) return;
    std::vector<double> values = list->numbers();
    if (!are_zero_from(values, places.size())) list->fail(fmt::format("expected at most {} numbers", places.size()));
    values.resize(places.size());
    for (std::size_t i = 0; i < values.size(); ++i) terms.values[places.begin()[i]] = values[i];
  };
  if (const Field* radial = holder.find_among(radial_keys); terms.field == nullptr && radial != nullptr) {
    terms.field = radial;
    fill(radial, {0, 1, 4, 5, 6, 7});
    if (radial->count() == 5 && terms.values[6] != 0)
      radial->fail("five radial coefficients fit none of OpenCV's models");
    if (radial->count() >= 4 && terms.values[5] != 0 && are_zero_from(terms.values, 6)) terms.lone_k4 = radial;
  }
  fill(holder.find_among(tangential_keys), {2, 3});
  fill(holder.find({"thinprism", "thinprismcoeffs"}), {8, 9, 10, 11});
  if (terms.field == nullptr) holder.fail("alpha alone does not say which lens model this is; add distortion_model");
  return terms;
}

OpenCvTerms read_listed_terms(const Field& list) {
  const Field* inner = list.find({"coeffs", "coefficients", "parameters", "params", "values", "data"});
  if (inner != nullptr && inner->key() != "data")
    return has_named_terms(*inner) ? read_named_terms(*inner) : OpenCvTerms{inner->numbers(), inner};
  const bool is_section =
      inner == nullptr && list.find("rows") == nullptr &&
      std::ranges::any_of(list.children(), [&](const auto& c) { return c->key() != list.children()[0]->key(); });
  if (!is_section) return {list.numbers(), &list};
  if (list.find({"model", "type"}) == nullptr)
    list.fail("expected a list of coefficients, or their names k1, k2, p1, p2, k3...");
  return {{}, &list};
}

// Focal lengths from the principal point to the first corner.
double corner_radius(const Affine2& k) { return std::hypot(k.offset.x / k.linear.x.x, k.offset.y / k.linear.y.y); }

// Why these are unlikely to be radial-tangential coefficients; empty if they may well be.
//
// A fisheye's k3 and k4 take the places of p1 and p2 when its list is padded with zeros. Real tangential terms are
// small, and the smaller the wider the lens, since their effect grows with the square of the radius.
std::string doubt_about_radtan(const OpenCvTerms& terms, const Affine2& matrix, const ModelClaim& claim) {
  if (terms.lone_k4 != nullptr) return terms.lone_k4->path() + ": k4 without k5 suggests a fisheye";
  const std::vector<double>& k = terms.values;
  // Four without a label are always asked about.
  if (k.size() < (claim.model.empty() ? 5 : 4) || are_zero_from(k, 0)) return {};
  const double tangential = std::max(std::abs(k[2]), std::abs(k[3]));
  const bool is_padded =
      are_zero_from(terms.for_fisheye(), 4) && (claim.model.empty() || (terms.is_list && k.size() > 4));
  // Not even an orthographic fisheye, with k1 = -1/6, squeezes its rim more than this.
  const bool may_be_fisheye = is_padded && k[0] > -0.2;
  const double radius = corner_radius(matrix);

  // A fisheye's k3 is hardly ever under a tenth of its k2, while a roughly calibrated webcam's p1 and p2 mostly are.
  const double most_if_wide = std::max(0.01 / std::pow(radius, 3), 0.1 * std::abs(k[1]));
  const double most = may_be_fisheye ? std::min(0.03, most_if_wide) : is_padded ? 0.03 : 0.1;
  if (tangential > most) {
    return fmt::format("{}: p1 = {:.3g} and p2 = {:.3g} are too large for a real lens{}", terms.field->path(), k[2],
                       k[3], is_padded ? ", but would do as a fisheye's k3 and k4" : "");
  }
  if (may_be_fisheye && claim.fisheye_hint != nullptr)
    return claim.fisheye_hint->path() + " speaks of a fisheye, and the coefficients may be a fisheye's";
  constexpr double widest_usual_radius = 1.7;  // 119 degrees diagonally.
  if (may_be_fisheye && claim.model.empty() && radius > widest_usual_radius)
    return terms.field->path() + ": a lens this wide, with so little distortion, is more likely a fisheye";
  return {};
}

// Why the file's word cannot simply be taken; empty if it can.
std::string model_question(const OpenCvTerms& terms, const Affine2& matrix, const ModelClaim& claim) {
  if (claim.unknown != nullptr) return claim.unknown->path() + ": " + unknown_model_words(*claim.unknown);
  if (claim.rival != nullptr) return claim.label->path() + " and " + claim.rival->path() + " name different models";
  const bool has_too_many = (claim.model == "pinhole" && !are_zero_from(terms.values, 0)) ||
                            (claim.model == "fisheye" && (!are_zero_from(terms.for_fisheye(), 4) ||
                                                          (!terms.is_list && terms.for_fisheye().size() > 4)));
  if (has_too_many) return claim.label->path() + ": the coefficients are not those of that model";
  return claim.model.empty() || claim.model == "radtan" ? doubt_about_radtan(terms, matrix, claim) : "";
}

const Field* find_in_parts(std::string_view key, std::initializer_list<const Field*> parts) {
  for (const Field* part : parts) {
    if (const Field* found = part != nullptr ? part->find(key) : nullptr) return found;
  }
  return nullptr;
}

}  // namespace

const Field* find_distortion(const Field& holder) {
  for (const std::string_view key : split(distortion_keys)) {
    const Field* list = holder.find(key);
    // One word under these names is a label or a switch, unless a model has a single coefficient.
    if (list != nullptr &&
        (!list->children().empty() || (list->count() > 0 && list->text().find_first_of("0123456789") < 4)))
      return list;
  }
  std::vector<const Field*> lists;
  for (const auto& child : holder.children()) {
    const std::string& key = child->key();
    // NumPy calls the arrays that it was given no names for arr_0, arr_1...
    const bool is_candidate = has_any(key, "dist coef")
                                  ? child->count() > 1 && !has_any(key, "radial tangential prism") &&
                                        child->text().find_first_of("abcdfghijklmnopqrstuvwxyz") == std::string::npos
                                  : key.starts_with("arr") && is_opencv_count(child->count());
    if (is_candidate) lists.push_back(child.get());
  }
  const bool is_sure = lists.size() == 1 && is_opencv_count(lists[0]->count()) &&
                       !has_any(lists[0]->key(), "undist inv distance std model vignet");
  return is_sure ? lists[0] : nullptr;
}

bool has_distortion(const Field& holder) {
  return find_distortion(holder) != nullptr || has_named_terms(holder) ||
         std::ranges::any_of(holder.children(), [](const auto& child) {
           return child->text().empty() && is_among(child->key(), distortion_keys);
         });
}

void read_opencv_lens(const Field& holder, const Field* matrix, CameraRecord& camera) {
  // A camera whose keys are tagged may share its coefficients with the file, and a section for K may hold them.
  const Field* source = &holder;
  if (!has_distortion(holder) && matrix != nullptr && has_distortion(*matrix)) source = matrix;
  if (!has_distortion(*source) && holder.is_group() &&
      holder.parent()->find({"fx", "k", "mtx", "cameramatrix"}) == nullptr && has_distortion(*holder.parent()))
    source = holder.parent();
  const Field* list = find_distortion(*source);
  const Field& named = list != nullptr ? *list : *source;

  ModelClaim claim = find_model_claim(holder, {list, matrix});
  const auto shape = [&](std::string_view key) { return find_in_parts(key, {&holder, list, matrix}); };
  const Field* xi = shape("xi");
  LensSpec& lens = camera.lens;
  lens = {claim.model};
  if (xi != nullptr && (lens.model.empty() || lens.model == "radtan"))
    lens.model =
        shape("alpha") != nullptr && named.find("k1") == nullptr && list == nullptr ? "double_sphere" : "unified";

  if (lens.model.empty() && list == nullptr && shape("k1") == nullptr && shape("alpha") != nullptr &&
      shape("beta") != nullptr)
    lens.model = "extended_unified";

  if (const Field* alpha = shape("alpha");
      alpha != nullptr && claim.unknown == nullptr && is_among(lens.model, "double_sphere extended_unified")) {
    const Field& owner = *alpha->parent();
    lens.coefficients = lens.model == "double_sphere" ? std::vector{owner.at("xi").number(), alpha->number()}
                                                      : std::vector{alpha->number(), owner.at("beta").number()};
    return;
  }
  if (!has_distortion(*source)) {
    if (claim.unknown != nullptr) {
      camera.problem = claim.unknown->path() + ": " + unknown_model_words(*claim.unknown);
    } else if (lens.model != "pinhole") {
      camera.problem = "there is a camera matrix, but no distortion_coefficients";
    }
    return;
  }

  OpenCvTerms terms = has_named_terms(named) ? read_named_terms(named)
                      : list != nullptr      ? read_listed_terms(*list)
                                             : OpenCvTerms{{}, source};
  // OpenCalib's four are radial-tangential, like ROS's five, except in its tools for wide surround-view cameras.
  if (terms.values.size() == 4 && holder.find("imgdistw") != nullptr && corner_radius(camera.matrix) < 1.2)
    terms.values.push_back(0);
  const std::size_t count = terms.values.size();
  lens.coefficients = terms.values;
  if (lens.model == "unified" && claim.unknown == nullptr && claim.rival == nullptr) {
    // Only our own camera files list xi with the other coefficients.
    if (xi == nullptr && claim.label->text() != "unified") holder.fail("xi is missing");
    if (!terms.is_list && are_zero_from(lens.coefficients, 5)) lens.coefficients.resize(5);
    if (xi != nullptr) lens.coefficients.insert(lens.coefficients.begin(), xi->number());
    return;
  }

  // OpenCV's five, all in use, are no fisheye's, whatever the file calls its hardware.
  if (claim.may_describe_hardware && terms.is_list && count == 5 && terms.values[4] != 0) claim.unknown = nullptr;
  camera.model_question = model_question(terms, camera.matrix, claim);
  if (!camera.model_question.empty()) lens.model.clear();
  if ((lens.model.empty() || lens.model == "radtan") && count > 0 && !is_opencv_count(count)) {
    if (claim.unknown != nullptr) fail_unknown_model(*claim.unknown);
    terms.field->fail("expected 4, 5, 8, 12 or 14 coefficients, found " + std::to_string(count));
  }
  if (lens.model == "fisheye") {
    if (count < 4) terms.field->fail("expected 4 coefficients, found " + std::to_string(count));
    lens.coefficients = terms.for_fisheye();
  }
  if (lens.model.empty() && !terms.is_list) camera.fisheye_coefficients = terms.for_fisheye();
}

}  // namespace undistort
