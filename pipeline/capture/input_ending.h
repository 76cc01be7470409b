#pragma once

#include <string>

#include "pipeline/ffmpeg/byte_stream.h"

namespace undistort {

// Tells whether an input was cut off or ends in zeros, as after a broken download or a power cut. FFmpeg's demuxers
// take most such ends for proper ones, so this compares the packets and the last bytes with what the format demands.
class InputEnding {
 public:
  // Both must outlive this.
  InputEnding(const AVFormatContext& container, const AVStream& video) : container_(container), video_(video) {}

  // Takes each packet as the demuxer gives it, and returns what is wrong with it, or "".
  std::string note(const AVPacket& packet);
  // After the last packet: what is missing, or "". Without the bytes, only the declared duration can tell.
  std::string shortfall(const ByteStream* bytes) const;

 private:
  struct Ends {
    std::int64_t size;
    std::string head;
    std::string tail;
    std::string rest;    // What follows the last packet.
    std::int64_t zeros;  // At the end of the tail.
  };

  bool is(const char* formats) const { return is_named(container_.iformat->name, formats); }
  bool ends_within_a_unit(const Ends& ends) const;
  bool has_lost_data_to_zeros(const Ends& ends) const;
  std::string missing_trailer(const Ends& ends) const;
  std::string missing_length(bool ends_in_zeros) const;

  const AVFormatContext& container_;
  const AVStream& video_;
  std::int64_t reached_ = AV_NOPTS_VALUE;  // The latest end of any packet, in microseconds.
  std::int64_t packets_ = 0;
  std::int64_t packet_bytes_ = 0;
  // In bytes, of the packet that lies furthest in.
  std::int64_t last_position_ = 0;
  std::int64_t last_size_ = 0;
  bool is_last_short_ = false;
  std::int64_t nonzero_end_ = 0;  // The end of the furthest packet whose codec never ends in zeros.
};

}  // namespace undistort
