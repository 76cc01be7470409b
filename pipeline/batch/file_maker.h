#pragma once

#include <mutex>

#include "pipeline/batch/batch_plan.h"
#include "pipeline/batch/output_folder.h"
#include "pipeline/capture/nvjpeg_decoder.h"
#include "pipeline/engine.h"
#include "pipeline/recent_cache.h"
#include "pipeline/undistort_file.h"

namespace undistort {

struct MadeFile {
  FileOutcome outcome;
  RunStats stats;
  double frame_pixels = 0;
  InputIdentity input;
};

// A file's frames have more pixels than memory was set aside for.
struct FramesTooLarge {
  double pixels;
};

// Makes a plan's files, any number at once, on one backend. The engines that were used last are kept, with their maps.
class FileMaker {
 public:
  FileMaker(const BatchPlan& plan, const OutputFolder& folder, std::shared_ptr<Backend> backend, bool overwrite)
      : plan_(plan), folder_(folder), backend_(std::move(backend)), overwrite_(overwrite) {}

  // Corrects a file into its working path, or throws. That is FramesTooLarge if they have over `most_pixels`.
  MadeFile make(std::size_t index, double most_pixels, const std::function<void(Progress)>& on_progress);

 private:
  struct Engine {
    std::mutex mutex;
    std::shared_ptr<Undistorter> undistorter;
    FrameShape shape;
    std::optional<std::vector<std::string>> cameras;  // Once they are written.
  };

  std::shared_ptr<Engine> engine_for(std::size_t treatment, FrameShape shape);
  std::vector<std::string> write_cameras(Engine& engine, std::size_t index) const;
  void put_camera(std::size_t index, const std::string& name, const std::string& content) const;
  MadeFile correct(std::size_t index, double most_pixels, const std::function<void(Progress)>& on_progress);

  const BatchPlan& plan_;
  const OutputFolder& folder_;
  const std::shared_ptr<Backend> backend_;
  const bool overwrite_;
  JpegModels jpeg_models_;
  std::mutex mutex_;
  RecentCache<std::pair<std::size_t, FrameShape>, std::shared_ptr<Engine>, 32> engines_;
};

}  // namespace undistort
