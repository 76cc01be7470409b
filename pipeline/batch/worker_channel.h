#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "pipeline/batch/batch_plan.h"
#include "pipeline/batch/descriptor.h"
#include "pipeline/run_stats.h"

namespace undistort {

// A message is a list: its kind, and then these values.
enum class WorkerMessage : std::uint8_t {
  make,       // To a worker: a file's index, and the pixels of a frame that memory is set aside for.
  gpus,       // From a worker that is starting: how many GPUs the batch may use.
  ready,      // Its backend's name, and whether it has nvJPEG.
  log,        // A level and a line.
  progress,   // A file's index, and the share of it that is done.
  made,       // A file's index, its FileOutcome, its RunStats, the pixels of its frames and its InputIdentity.
  too_large,  // A file's index, and the pixels of its frames, which are more than it was sent with. It is not made.
  ending,     // Why it cannot go on, and whether that is a UsageError.
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileOutcome, status, message, cameras, frames, seconds, found_disk_full, omissions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InputIdentity, bytes, modified, changed, inode, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StageMilliseconds, capture, upload, kernel, download, encode)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunStats, decoder, encoder, dropped, uploaded_bytes, downloaded_bytes, stage_ms)

// One end of the link between a batch and a worker. Any thread may send, and one may receive.
class WorkerChannel {
 public:
  static std::pair<WorkerChannel, WorkerChannel> make_pair();

  // If the other end has gone, the message is lost, and receive() tells.
  template <class... Values>
  void send(WorkerMessage kind, const Values&... values) const {
    send_list(nlohmann::json::array({kind, values...}));
  }
  // Nothing once the other end has gone.
  std::optional<nlohmann::json> receive();

  int descriptor() const { return socket_.get(); }

  // A text in a message must be cut to this, and a message may hold two.
  static constexpr std::size_t max_text_bytes = 1 << 15;

 private:
  explicit WorkerChannel(int socket) : socket_(socket) {}
  void send_list(const nlohmann::json& list) const;

  Descriptor socket_;
  std::vector<std::uint8_t> received_ = std::vector<std::uint8_t>(3 * max_text_bytes);
};

}  // namespace undistort
