#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <stop_token>

#include "pipeline/ffmpeg/handles.h"

namespace undistort {

inline bool is_standard_stream(const std::filesystem::path& path) { return path == "-"; }

// A file or a pipe for FFmpeg to read or write. We open it ourselves, so that its name is never taken for a URL, and
// so that a wait on a pipe ends, with AVERROR_EXIT, when `stop` is requested. "-" is standard input or output.
class ByteStream {
 public:
  enum class Direction : bool { read, write };

  // Messages speak of `name`.
  ByteStream(const std::filesystem::path& path, std::filesystem::path name, Direction direction, std::stop_token stop);
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;

  AVIOContext* context() const { return context_.get(); }
  // For reading: a file's size, or how much has come through a pipe.
  std::int64_t size() const;
  // Up to `count` bytes, without moving the reading position. Of a pipe, only the first and last 64 KiB are at hand.
  std::string bytes_at(std::int64_t position, std::size_t count) const;
  // Lets a function change the bytes that FFmpeg has yet to see. It gets them in pieces, each with its position.
  using Edit = std::function<void(std::int64_t, std::span<std::uint8_t>)>;
  void edit_reads(Edit edit);
  // Makes each write a call to the system, which saves a copy where all writes are large.
  void bypass_buffer() { context_->direct = 1; }
  // Writes what is buffered, and throws Error if any write has failed.
  void finish_writing();
  // Waits until a pipe's reader has taken all that was written, or has gone. Throws Error if it is stopped.
  void wait_until_drained() const;

 private:
  // Pipes are shared with other processes, which get their blocking mode back.
  struct Descriptor {
    int number = -1;
    int original_flags = -1;
    ~Descriptor();
  };
  struct FreeContext {
    void operator()(AVIOContext* context) const noexcept;
  };

  int read(std::uint8_t* data, int size);
  void remember(std::string_view bytes);
  int write(const std::uint8_t* data, int size) const;
  std::int64_t seek(std::int64_t offset, int whence) const;
  int wait_after_failure(short event) const;

  std::filesystem::path name_;
  std::stop_token stop_;
  Descriptor descriptor_;
  bool is_pipe_ = false;
  Edit edit_;
  std::int64_t streamed_bytes_ = 0;
  std::string streamed_head_;
  std::string streamed_tail_;
  std::unique_ptr<AVIOContext, FreeContext> context_;
};

}  // namespace undistort
