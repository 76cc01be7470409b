#pragma once

#include <functional>
#include <future>

#include "pipeline/run_settings.h"
#include "warp/backend.h"

namespace undistort {

class JpegModels;

// Starts a backend beside the opening of an input: at once if the settings leave no choice, or else as soon as the job
// is known to be long enough for a GPU. One thread at a time may use it.
class BackendStart {
 public:
  BackendStart(BackendFactory factory, const EngineSettings& settings);
  // For one input of many: the backend runs already, and what JPEG stills teach is kept. Both must outlive this.
  BackendStart(Backend& running, JpegModels& models) : backend_(&running), lasting_models_(&models) {}

  // Null unless the input is one of many.
  JpegModels* lasting_models() const { return lasting_models_; }

  // There are at least this many pixels to correct; infinity if their end is unknown.
  void expect(double pixels);
  // Both wait for it. If the job is still short then, that settles it.
  Backend& get();
  std::unique_ptr<Backend> take();

 private:
  void start();

  BackendFactory factory_;
  EngineSettings settings_;
  std::unique_ptr<Backend> owned_;
  Backend* backend_ = nullptr;
  JpegModels* lasting_models_ = nullptr;
  std::shared_future<void> started_;
};

}  // namespace undistort
