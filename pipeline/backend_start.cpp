#include "pipeline/backend_start.h"

#include "pipeline/engine.h"

namespace undistort {

BackendStart::BackendStart(BackendFactory factory, const EngineSettings& settings)
    : factory_(std::move(factory)), settings_(settings) {
  expect(0);
}

void BackendStart::start() {
  if (started_.valid()) return;
  started_ = std::async(std::launch::async, [this] {
    owned_ = factory_(settings_);
    backend_ = owned_.get();
  });
}

void BackendStart::expect(double pixels) {
  if (started_.valid() || lasting_models_ != nullptr) return;
  settings_.expected_pixels = pixels;
  if (!is_too_short_for_gpu(settings_)) start();
}

Backend& BackendStart::get() {
  if (lasting_models_ != nullptr) return *backend_;
  start();
  started_.get();
  return *backend_;
}

std::unique_ptr<Backend> BackendStart::take() {
  get();
  return std::move(owned_);
}

}  // namespace undistort
