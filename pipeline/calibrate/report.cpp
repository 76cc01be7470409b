#include "pipeline/calibrate/report.h"

#include <spdlog/fmt/fmt.h>

#include <nlohmann/json.hpp>

namespace undistort {
namespace {

std::string error_text(double pixels) { return pixels < 1000 ? fmt::format("{:.3f}", pixels) : "-"; }

std::string models_text(const Findings& findings, std::size_t camera) {
  std::string text =
      fmt::format("  {:<26}{:>8}{:>10}{:>12}\n", "RMS error in pixels", "fitted", "left out", "at the rim");
  const std::vector<ModelFit>& models = findings.fits[camera].models;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const ModelFit& model = models[i];
    const bool is_chosen = findings.model == i && findings.refusal.empty();
    const char* verdict = model.folds         ? "  folds inside the frame"
                          : !model.is_sound() ? "  does not fit"
                          : is_chosen         ? "  chosen"
                                              : "";
    text += fmt::format("  {:<26}{:>8}{:>10}{:>12}{}\n",
                        fmt::format("{}, {} coefficients", model.form.model, model.form.coefficients),
                        error_text(model.error), error_text(model.held_out_error),
                        model.is_sound() ? fmt::format("{:.1f}", model.frame_uncertainty) : "-", verdict);
  }
  return text;
}

std::string camera_text(const Findings& findings, std::size_t index) {
  const Footage& footage = findings.footage[index];
  const LensFit& fit = findings.fits[index];
  const BoardCoverage coverage = findings.coverage(index);
  std::string text =
      fmt::format("{}, {}: the board is in {} of {} pictures searched, and {} are used\n", findings.name(index),
                  to_string(footage.size), footage.sightings.size(), footage.searched, fit.views.size());
  if (fit.views.empty()) return text;
  text += coverage.text();
  if (fit.models.empty()) return text;
  text +=
      fmt::format("  Outliers: {} views, and {} corners of the rest\n", fit.dropped_views.size(), fit.dropped_corners);
  if (fit.shape.terms != cv::Vec4d()) {
    const cv::Vec4d terms = fit.shape.terms;
    text += fmt::format("  Allowed for: the board is bent by {:.3f} squares, and stretched by {:.2f} %\n",
                        fit.shape.radius * std::max({std::abs(terms[0]), std::abs(terms[1]), std::abs(terms[2])}),
                        100 * std::abs(terms[3]));
  }
  text += models_text(findings, index);
  if (!findings.refusal.empty()) return text;

  const Camera& camera = findings.camera(index);
  text +=
      fmt::format("  Focal length {:.2f} by {:.2f} px, to about {:.2f} %; principal point {:.2f}, {:.2f}\n  Lens: {}\n",
                  camera.focal_length().x, camera.focal_length().y, 100 * findings.chosen(index).focal_uncertainty,
                  camera.principal_point().x, camera.principal_point().y, describe(camera.spec()));
  if (const std::string weak = coverage.corners_short_of(good_reach); !weak.empty()) {
    text += fmt::format("  For a surer result, film the board nearer {}\n", weak);
  }
  return text;
}

nlohmann::ordered_json camera_json(const Findings& findings, std::size_t index) {
  const Footage& footage = findings.footage[index];
  const LensFit& fit = findings.fits[index];
  std::size_t corners = 0;
  for (const Sighting& view : footage.sightings) corners += view.size();
  nlohmann::ordered_json json{{"name", findings.name(index)},           {"width", footage.size.width},
                              {"height", footage.size.height},          {"searched", footage.searched},
                              {"found", footage.sightings.size()},      {"found_corners", corners},
                              {"views", nlohmann::json::array()},       {"dropped_views", fit.dropped_views},
                              {"dropped_corners", fit.dropped_corners}, {"reach", findings.coverage(index).reach()},
                              {"models", nlohmann::json::array()},      {"chosen", nullptr}};
  for (const Sighting& view : fit.views) json["views"].push_back(view.name);
  for (const ModelFit& model : fit.models) {
    json["models"].push_back({{"model", model.form.model},
                              {"coefficient_count", model.form.coefficients},
                              {"error", model.error},
                              {"held_out_error", model.held_out_error},
                              {"focal_uncertainty", model.focal_uncertainty},
                              {"frame_uncertainty", model.frame_uncertainty},
                              {"folds", model.folds}});
  }
  if (findings.model && findings.refusal.empty()) json["chosen"] = json["models"][*findings.model];
  return json;
}

}  // namespace

std::string report_text(const Findings& findings) {
  std::string text;
  for (std::size_t i = 0; i < findings.footage.size(); ++i) text += camera_text(findings, i);
  if (const std::optional<PairFit>& pair = findings.pair; pair && findings.refusal.empty()) {
    text +=
        fmt::format("pair: the baseline is {:.5f} m, and rows match to {:.3f} px RMS at {} of {} moments\n",
                    norm(pair->right_from_left.translation), pair->row_error, pair->used_moments, pair->shared_moments);
  }
  return text;
}

std::string report_json(const Findings& findings) {
  nlohmann::ordered_json json{
      {"cameras", nlohmann::json::array()}, {"pair", nullptr}, {"left_out", findings.left_out}, {"refusal", nullptr}};
  for (std::size_t i = 0; i < findings.footage.size(); ++i) json["cameras"].push_back(camera_json(findings, i));
  if (const std::optional<PairFit>& pair = findings.pair; pair && pair->used_moments > 0) {
    json["pair"] = {{"baseline", norm(pair->right_from_left.translation)},
                    {"row_error", pair->row_error},
                    {"moments", pair->used_moments},
                    {"dropped_moments", pair->shared_moments - pair->used_moments}};
  }
  if (!findings.refusal.empty()) json["refusal"] = findings.refusal;
  return json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

cv::Mat report_picture(const Findings& findings) {
  cv::Mat picture = findings.coverage(0).picture();
  if (findings.footage.size() == 1) return picture;
  cv::Mat right = findings.coverage(1).picture();
  cv::resize(right, right, {std::max(1, right.cols * picture.rows / right.rows), picture.rows});
  cv::hconcat(picture, right, picture);
  return picture;
}

}  // namespace undistort
