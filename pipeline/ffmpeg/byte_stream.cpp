#include "pipeline/ffmpeg/byte_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "pipeline/ffmpeg/log_watch.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr int stream_buffer_bytes = 1 << 18;
constexpr int pipe_capacity_bytes = 1 << 20;  // The most that Linux grants by default.
constexpr std::size_t remembered_bytes = 1 << 16;
constexpr int stop_check_ms = 100;

// False if it was stopped first.
bool wait_until_ready(int file, short event, const std::stop_token& stop) {
  pollfd wanted{.fd = file, .events = event};
  while (poll(&wanted, 1, stop_check_ms) <= 0) {
    if (stop.stop_requested()) return false;
  }
  return true;
}

// Like open(), but the wait for a named pipe's other end can be stopped, which gives EINTR.
int open_named(const std::filesystem::path& path, bool writing, const std::stop_token& stop) {
  std::error_code ignored;
  const int flags = (writing ? O_WRONLY : O_RDONLY) | O_CLOEXEC | O_NOCTTY;
  if (!std::filesystem::is_fifo(path, ignored)) return open(path.c_str(), flags);
  while (!stop.stop_requested()) {
    const int file = open(path.c_str(), flags | O_NONBLOCK);
    if (file < 0 && errno == ENXIO) {
      poll(nullptr, 0, stop_check_ms);
    } else if (file < 0 || writing || wait_until_ready(file, POLLIN, stop)) {
      return file;
    } else {
      close(file);
    }
  }
  errno = EINTR;
  return -1;
}

}  // namespace

ByteStream::Descriptor::~Descriptor() {
  if (original_flags >= 0) fcntl(number, F_SETFL, original_flags);
  if (number >= 0) close(number);
}

void ByteStream::FreeContext::operator()(AVIOContext* context) const noexcept {
  av_freep(&context->buffer);
  avio_context_free(&context);
}

ByteStream::ByteStream(const std::filesystem::path& path, std::filesystem::path name, Direction direction,
                       std::stop_token stop)
    : name_(std::move(name)), stop_(std::move(stop)) {
  take_logged_error();  // It is about an earlier file.
  const bool writing = direction == Direction::write;
  int& file = descriptor_.number;
  file = is_standard_stream(path) ? fcntl(writing ? STDOUT_FILENO : STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open_named(path, writing, stop_);
  struct stat status {};
  if (file < 0 || fstat(file, &status) != 0) check(errno == EINTR ? AVERROR_EXIT : AVERROR(errno), name_, "open");
  if (isatty(file) != 0) throw UsageError(name_.string() + ": is a terminal; join it to a pipe or a file");
  is_pipe_ = S_ISFIFO(status.st_mode);
  if (is_pipe_ || S_ISSOCK(status.st_mode)) {
    descriptor_.original_flags = fcntl(file, F_GETFL);
    fcntl(file, F_SETFL, descriptor_.original_flags | O_NONBLOCK);
    fcntl(file, F_SETPIPE_SZ, pipe_capacity_bytes);
  }

  const auto on_read = [](void* self, std::uint8_t* data, int size) {
    return static_cast<ByteStream*>(self)->read(data, size);
  };
  const auto on_write = [](void* self, auto* data, int size) {
    return static_cast<ByteStream*>(self)->write(data, size);
  };
  const auto on_seek = [](void* self, std::int64_t offset, int whence) {
    return static_cast<ByteStream*>(self)->seek(offset, whence);
  };
  const bool seekable = lseek(file, 0, SEEK_CUR) == 0;
  auto* buffer = static_cast<std::uint8_t*>(allocated(av_malloc(stream_buffer_bytes)));
  context_.reset(allocated(avio_alloc_context(buffer, stream_buffer_bytes, writing, this, on_read, on_write,
                                              seekable ? +on_seek : nullptr)));
}

// Returns 0 if the call that has just failed should be tried again.
int ByteStream::wait_after_failure(short event) const {
  if (errno != EAGAIN && errno != EINTR) return AVERROR(errno);
  return wait_until_ready(descriptor_.number, event, stop_) ? 0 : AVERROR_EXIT;
}

void ByteStream::remember(std::string_view bytes) {
  streamed_bytes_ += std::ssize(bytes);
  streamed_head_.append(bytes.substr(0, remembered_bytes - streamed_head_.size()));
  if (bytes.size() >= remembered_bytes) {
    streamed_tail_.assign(bytes.substr(bytes.size() - remembered_bytes));
    return;
  }
  if (streamed_tail_.size() > 2 * remembered_bytes) streamed_tail_.erase(0, streamed_tail_.size() - remembered_bytes);
  streamed_tail_.append(bytes);
}

std::int64_t ByteStream::size() const { return context_->seekable != 0 ? seek(0, AVSEEK_SIZE) : streamed_bytes_; }

std::string ByteStream::bytes_at(std::int64_t position, std::size_t count) const {
  const std::int64_t left = size() - position;
  if (position < 0 || left <= 0) return "";
  if (context_->seekable == 0) {
    if (left <= std::ssize(streamed_tail_)) return streamed_tail_.substr(streamed_tail_.size() - left, count);
    return position < std::ssize(streamed_head_) ? streamed_head_.substr(position, count) : "";
  }
  std::string bytes(std::min<std::size_t>(count, left), '\0');
  bytes.resize(std::max<ssize_t>(pread(descriptor_.number, bytes.data(), bytes.size(), position), 0));
  return bytes;
}

void ByteStream::edit_reads(Edit edit) {
  edit_ = std::move(edit);
  edit_(avio_tell(context_.get()), {context_->buf_ptr, context_->buf_end});
}

int ByteStream::read(std::uint8_t* data, int size) {
  while (true) {
    const ssize_t count = ::read(descriptor_.number, data, size);
    if (count > 0 && context_->seekable == 0) remember(bytes_of(data, count));
    if (count > 0 && edit_) edit_(context_->pos, {data, data + count});
    if (count >= 0) return count > 0 ? static_cast<int>(count) : AVERROR_EOF;
    if (const int error = wait_after_failure(POLLIN)) return error;
  }
}

int ByteStream::write(const std::uint8_t* data, int size) const {
  for (ssize_t done = 0; done < size;) {
    const ssize_t count = ::write(descriptor_.number, data + done, size - done);
    if (count >= 0) {
      done += count;
    } else if (const int error = wait_after_failure(POLLOUT)) {
      return error;
    }
  }
  return size;
}

std::int64_t ByteStream::seek(std::int64_t offset, int whence) const {
  if ((whence & AVSEEK_SIZE) != 0) {
    struct stat status {};
    return fstat(descriptor_.number, &status) == 0 ? status.st_size : AVERROR(errno);
  }
  const off_t position = lseek(descriptor_.number, offset, whence & ~AVSEEK_FORCE);
  return position >= 0 ? position : AVERROR(errno);
}

// No call waits for a pipe to be empty, so this looks, ever less often.
void ByteStream::wait_until_drained() const {
  if (!is_pipe_) return;
  pollfd broken{.fd = descriptor_.number};
  timespec pause{.tv_nsec = 50'000};
  for (int unread = 0; ioctl(descriptor_.number, FIONREAD, &unread) == 0 && unread > 0;) {
    if (stop_.stop_requested()) check(AVERROR_EXIT, name_, "write");
    if (ppoll(&broken, 1, &pause, nullptr) > 0) return;
    pause.tv_nsec = std::min(pause.tv_nsec * 5 / 4, 5'000'000L);
  }
}

void ByteStream::finish_writing() {
  avio_flush(context_.get());
  check(context_->error, name_, "write");
  // Network file systems report a full disk only when a descriptor is closed.
  if (close(dup(descriptor_.number)) != 0) check(AVERROR(errno), name_, "write");
}

}  // namespace undistort
