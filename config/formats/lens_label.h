#pragma once

#include <optional>
#include <string>

#include "config/document/field.h"

// What a file says about its lens model, in words, numbers or flags.

namespace undistort {

// The lens model that a label such as `rational_polynomial` or `kb4` stands for: empty for plumb_bob, which fisheyes
// carry too, and none for an unknown label.
std::optional<std::string> model_for_label(const Field& label);
std::string unknown_model_words(const Field& label);
[[noreturn]] void fail_unknown_model(const Field& label);

struct ModelClaim {
  std::string model;                    // Empty if nothing names one.
  const Field* label = nullptr;         // What names it.
  const Field* unknown = nullptr;       // A label that seems to name a model, but none that we know.
  const Field* rival = nullptr;         // A label that names another model, with as much right.
  const Field* fisheye_hint = nullptr;  // A name or a remark that speaks of a fisheye.
  // `unknown` may only say what sort of camera or board it was: camera_type: industrial.
  bool may_describe_hardware = false;
};

// Looks under every key of the camera's own field and of the fields around it; the nearest label counts. `parts` are
// the camera's matrix and coefficients, which may hold labels too, or be null.
ModelClaim find_model_claim(const Field& camera, std::initializer_list<const Field*> parts);

}  // namespace undistort
