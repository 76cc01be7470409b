#include "tests/support/loopback.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <random>
#include <stdexcept>
#include <utility>

namespace undistort::test {

Socket Socket::listen() {
  // Below the ports that Linux gives to clients, which could otherwise take one that a test has just let go.
  std::random_device random;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const sockaddr_in address{AF_INET, htons(10000 + random() % 22000), {htonl(INADDR_LOOPBACK)}};
    const auto binds = [&](const Socket& socket) {
      return bind(socket.descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
    };
    Socket stream(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const Socket datagrams(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (binds(stream) && binds(datagrams) && ::listen(stream.descriptor_, 8) == 0) return stream;
  }
  throw std::runtime_error("no port is free");
}

Socket Socket::connect(int port) {
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  Socket caller(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(caller.descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return Socket(-1);
  return caller;
}

Socket::Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

int Socket::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

Socket Socket::accept() const {
  pollfd wanted{.fd = descriptor_, .events = POLLIN};
  if (poll(&wanted, 1, 120'000) <= 0) throw std::runtime_error("nothing has connected");
  Socket peer(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC));
  const int on = 1;
  setsockopt(peer.descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return peer;
}

bool Socket::is_read_by_peer() const {
  // The peer's line has our address as the remote one, then its state, and then its two queues.
  const std::string ours = fmt::format("0100007F:{:04X} 01 ", port());
  std::ifstream table("/proc/net/tcp");
  for (std::string line; std::getline(table, line);) {
    const std::size_t at = line.find(ours);
    if (at != line.npos && line.compare(at + ours.size() + 9, 8, "00000000") != 0) return false;
  }
  return true;
}

bool write_all(int descriptor, std::string_view bytes) {
  // On this thread alone, since children would inherit an ignored signal.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool read_all(int descriptor, std::string& bytes) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = read(descriptor, &bytes[done], bytes.size() - done);
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace undistort::test
