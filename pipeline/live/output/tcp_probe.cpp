#include "pipeline/live/output/tcp_probe.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "pipeline/batch/descriptor.h"

namespace undistort {
namespace {

// The header that names these cannot be included together with the kernel's full tcp_info.
constexpr int tcp_established = 1;
constexpr int tcp_close_wait = 8;  // The reader has said that it will send nothing.
constexpr int tcp_listen = 10;

std::optional<tcp_info> tcp_info_of(int socket) {
  tcp_info info{};  // An older kernel leaves the later fields alone.
  socklen_t size = sizeof info;
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return std::nullopt;
  return info;
}

std::int64_t bytes_written(const tcp_info& info) {
  return static_cast<std::int64_t>(info.tcpi_bytes_sent - info.tcpi_bytes_retrans) + info.tcpi_notsent_bytes;
}

std::uint64_t inode_of_socket(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

std::map<std::uint64_t, int> own_tcp_sockets() {
  std::map<std::uint64_t, int> sockets;
  std::error_code no_proc;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", no_proc)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (tcp_info_of(descriptor)) sockets[inode_of_socket(descriptor)] = descriptor;
  }
  return sockets;
}

// Outputs write at the same moments, so one whose write always spans another's needs to know that socket to be taken.
struct ProbedSockets {
  std::mutex mutex;
  std::set<std::uint64_t> inodes;
};

ProbedSockets& probed_sockets() {
  static ProbedSockets instance;
  return instance;
}

void copy_endpoint(const sockaddr_storage& endpoint, __be16& port, void* address) {
  if (endpoint.ss_family == AF_INET) {
    const auto& four = reinterpret_cast<const sockaddr_in&>(endpoint);
    port = four.sin_port;
    std::memcpy(address, &four.sin_addr, sizeof four.sin_addr);
  } else {
    const auto& six = reinterpret_cast<const sockaddr_in6&>(endpoint);
    port = six.sin6_port;
    std::memcpy(address, &six.sin6_addr, sizeof six.sin6_addr);
  }
}

// The receive queue of the socket at the other end, as `ss` shows it. Nothing unless that is on this machine.
std::optional<std::int64_t> unread_by_peer(int ours) {
  sockaddr_storage here{};
  sockaddr_storage there{};
  socklen_t size = sizeof here;
  if (getsockname(ours, reinterpret_cast<sockaddr*>(&here), &size) != 0 ||
      getpeername(ours, reinterpret_cast<sockaddr*>(&there), &size) != 0) {
    return std::nullopt;
  }
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
            {.sdiag_family = static_cast<std::uint8_t>(here.ss_family), .sdiag_protocol = IPPROTO_TCP}};
  inet_diag_sockid& id = request.body.id;
  copy_endpoint(there, id.idiag_sport, id.idiag_src);
  copy_endpoint(here, id.idiag_dport, id.idiag_dst);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  const bool has_answer = kernel && send(kernel.get(), &request, sizeof request, 0) > 0 &&
                          recv(kernel.get(), &answer, sizeof answer, 0) == sizeof answer &&
                          answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
  // For a peer elsewhere, the kernel offers a local listener on the same port.
  if (!has_answer || answer.body.idiag_state == tcp_listen) return std::nullopt;
  return answer.body.idiag_rqueue;
}

}  // namespace

TcpProbe::TcpProbe() : older_(own_tcp_sockets()) {}

TcpProbe::~TcpProbe() {
  const std::lock_guard lock(probed_sockets().mutex);
  if (socket_ >= 0) probed_sockets().inodes.erase(suspect_);
}

void TcpProbe::begin_write() {
  if (socket_ >= 0) return;
  if (!candidates_) {
    std::erase_if(candidates_.emplace(own_tcp_sockets()),
                  [this](const auto& socket) { return older_.contains(socket.first); });
  }
  for (const auto& [inode, descriptor] : *candidates_) {
    written_before_[inode] = bytes_written(tcp_info_of(descriptor).value_or(tcp_info{}));
  }
}

void TcpProbe::end_write() {
  if (socket_ >= 0 || !candidates_) return;
  const std::lock_guard lock(probed_sockets().mutex);
  std::vector<Inode> senders;
  for (const auto& [inode, descriptor] : *candidates_) {
    const std::optional<tcp_info> info = tcp_info_of(descriptor);
    const bool has_sent = info && bytes_written(*info) > written_before_[inode];
    if (has_sent && inode_of_socket(descriptor) == inode && !probed_sockets().inodes.contains(inode))
      senders.push_back(inode);
  }
  if (senders.size() != 1) return;
  // Once may be chance, while our encoder holds its first frames back.
  if (candidates_->size() > 1 && std::exchange(suspect_, senders[0]) != senders[0]) return;
  suspect_ = senders[0];
  socket_ = candidates_->at(suspect_);
  probed_sockets().inodes.insert(suspect_);
}

std::optional<TcpProgress> TcpProbe::look() {
  const std::optional<tcp_info> info = socket_ >= 0 ? tcp_info_of(socket_) : std::nullopt;
  if (!info || (info->tcpi_state != tcp_established && info->tcpi_state != tcp_close_wait)) return std::nullopt;
  TcpProgress progress{
      .written = bytes_written(*info), .peer_window = info->tcpi_snd_wnd, .round_trip = info->tcpi_min_rtt * 1e-6};
  if (is_peer_local_) progress.unread = unread_by_peer(socket_);
  is_peer_local_ = progress.unread.has_value();
  // What has been sent to a local peer is in its queue, even if the acknowledgement is delayed.
  progress.on_the_way =
      is_peer_local_ ? info->tcpi_notsent_bytes
                     : std::max<std::int64_t>(0, progress.written - static_cast<std::int64_t>(info->tcpi_bytes_acked));
  return progress;
}

}  // namespace undistort
