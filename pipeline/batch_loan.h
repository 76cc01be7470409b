#pragma once

#include "pipeline/backend_start.h"
#include "pipeline/engine.h"

namespace undistort {

// What the run of one file borrows from a batch, which also writes the camera files and gives the output its name.
struct BatchLoan {
  Backend& backend;
  JpegModels& jpeg_models;
  // In place of the settings' geometry: an engine on that backend, holding the view for a first frame of this shape.
  std::function<std::shared_ptr<Undistorter>(FrameShape)> engine_for;
  std::filesystem::path working_path;  // Receives the output, whole or not.
};

}  // namespace undistort
