#include "pipeline/batch/worker_channel.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace undistort {

std::pair<WorkerChannel, WorkerChannel> WorkerChannel::make_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  }
  return {WorkerChannel(ends[0]), WorkerChannel(ends[1])};
}

// CBOR, since names need not be UTF-8.
void WorkerChannel::send_list(const nlohmann::json& list) const {
  const std::vector<std::uint8_t> bytes = nlohmann::json::to_cbor(list);
  TEMP_FAILURE_RETRY(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

std::optional<nlohmann::json> WorkerChannel::receive() {
  ssize_t size = 0;
  // A peer that ends with messages unread gives a reset, ahead of its own last messages.
  do {
    size = recv(socket_.get(), received_.data(), received_.size(), 0);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size <= 0) return std::nullopt;
  return nlohmann::json::from_cbor(received_.begin(), received_.begin() + size);
}

}  // namespace undistort
