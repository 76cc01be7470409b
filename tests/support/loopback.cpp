#include "tests/support/loopback.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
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
  if (poll(&wanted, 1, 20000) <= 0) throw std::runtime_error("nothing has connected");
  Socket peer(accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC));
  const int on = 1;
  setsockopt(peer.descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return peer;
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
