#pragma once

#include <string>
#include <string_view>

namespace undistort::test {

// A socket on 127.0.0.1. Failures throw.
class Socket {
 public:
  // On a port that is free for both TCP and UDP.
  static Socket listen();
  static Socket connect(int port);  // Its descriptor is negative if nothing listens.
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  int descriptor() const { return descriptor_; }
  int port() const;
  // Waits for at most two minutes.
  Socket accept() const;
  // Whether the program at the other end has read all that was sent.
  bool is_read_by_peer() const;

 private:
  int descriptor_;
};

inline int free_port() { return Socket::listen().port(); }

// For sockets and pipes. False if the other end has gone.
bool write_all(int descriptor, std::string_view bytes);
bool read_all(int descriptor, std::string& bytes);

}  // namespace undistort::test
