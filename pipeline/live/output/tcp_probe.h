#pragma once

#include <cstdint>
#include <map>
#include <optional>

namespace undistort {

// What the kernel knows of the way from a TCP socket to its reader, in bytes.
struct TcpProgress {
  std::int64_t written = 0;      // By us, since the connection was made.
  std::int64_t on_the_way = 0;   // Those that have not reached the reader's machine.
  std::int64_t peer_window = 0;  // The room that it offered with its last acknowledgement.
  // Those that have, and that the reader has not read. Known only if it is on this machine.
  std::optional<std::int64_t> unread{};
  double round_trip = 0;  // The shortest seen, in seconds.
};

// Watches the socket of a connection that FFmpeg makes. FFmpeg does not tell which that is, so it is recognised as the
// new one that sends when we write. One thread may use it.
class TcpProbe {
 public:
  // Before the connection is made.
  TcpProbe();
  ~TcpProbe();
  TcpProbe(const TcpProbe&) = delete;
  TcpProbe& operator=(const TcpProbe&) = delete;

  // Around each write.
  void begin_write();
  void end_write();
  // Nothing until the socket has been found, or once the connection has broken.
  std::optional<TcpProgress> look();

 private:
  using Inode = std::uint64_t;

  std::map<Inode, int> older_;
  std::optional<std::map<Inode, int>> candidates_;  // Their descriptors.
  std::map<Inode, std::int64_t> written_before_;
  Inode suspect_ = 0;  // The only one that sent during the last write.
  int socket_ = -1;
  bool is_peer_local_ = true;  // Until a look has not found it.
};

}  // namespace undistort
