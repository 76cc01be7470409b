#pragma once

#include <functional>
#include <future>

#include "config/engine_settings.h"
#include "warp/backend.h"

namespace undistort {

using BackendFactory = std::function<std::unique_ptr<Backend>(const EngineSettings&)>;

// Starts a backend beside the opening of an input: at once if the settings leave no choice, or else as soon as the job
// is known to be long enough for a GPU. One thread at a time may use it.
class BackendStart {
 public:
  BackendStart(BackendFactory factory, const EngineSettings& settings);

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
  std::shared_future<void> started_;
};

}  // namespace undistort
