#pragma once

#include <stdexcept>

namespace undistort {

// The work failed. The message is one line that names the file, where there is one, and the cause. Exit code 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An option or a calibration is wrong, or does not fit the input. Exit code 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

// An output's disk, or the user's quota on it, has no room.
class DiskFull : public Error {
 public:
  using Error::Error;
};

// The GPU has no memory to spare, which need not be the fault of the work in hand.
class GpuMemoryFull : public Error {
 public:
  using Error::Error;
};

}  // namespace undistort
