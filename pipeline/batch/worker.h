#pragma once

#include <sys/types.h>

#include "pipeline/backend_start.h"
#include "pipeline/batch/output_folder.h"
#include "pipeline/batch/worker_channel.h"
#include "warp/stopwatch.h"

namespace undistort {

struct WorkerSetup {
  const BatchPlan& plan;
  const OutputFolder& folder;
  const BackendFactory& backend;
  EngineSettings engine;
  bool overwrite;
  Clock clock;
};

// A copy of this process that starts a backend, and makes the files that it is sent, each as soon as it comes. It is
// killed with this object or this process. The caller must have no other threads, and must not have used CUDA.
class WorkerProcess {
 public:
  explicit WorkerProcess(const WorkerSetup& setup) : WorkerProcess(setup, WorkerChannel::make_pair()) {}
  ~WorkerProcess() { end(); }
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  WorkerChannel& channel() { return channel_; }
  // Does not wait.
  void kill() const;
  // Kills it if it still runs, waits, and says what ended it.
  std::string end();

 private:
  WorkerProcess(const WorkerSetup& setup, std::pair<WorkerChannel, WorkerChannel> ends);

  WorkerChannel channel_;
  pid_t id_ = 0;
};

}  // namespace undistort
