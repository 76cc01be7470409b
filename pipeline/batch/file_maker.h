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
};

// Makes a plan's files, any number at once, on one backend. The engines that were used last are kept, with their maps.
class FileMaker {
 public:
  FileMaker(const BatchPlan& plan, const OutputFolder& folder, std::shared_ptr<Backend> backend)
      : plan_(plan), folder_(folder), backend_(std::move(backend)) {}

  // Corrects a file and gives it its name, or throws. `is_retry` if an earlier attempt may have got that far.
  MadeFile make(std::size_t index, bool is_retry, const std::function<void(Progress)>& on_progress);

 private:
  struct Engine {
    std::mutex mutex;
    std::shared_ptr<Undistorter> undistorter;
    FrameShape shape;
    std::optional<std::vector<std::string>> cameras;  // Once they are written.
  };

  std::shared_ptr<Engine> engine_for(std::size_t treatment, FrameShape shape);
  std::vector<std::string> write_cameras(Engine& engine, std::size_t index) const;
  MadeFile correct(std::size_t index, const std::function<void(Progress)>& on_progress);

  const BatchPlan& plan_;
  const OutputFolder& folder_;
  const std::shared_ptr<Backend> backend_;
  JpegModels jpeg_models_;
  std::mutex mutex_;
  RecentCache<std::pair<std::size_t, FrameShape>, std::shared_ptr<Engine>, 32> engines_;
};

}  // namespace undistort
