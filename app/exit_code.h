#pragma once

namespace undistort::app {

// A command that has said its piece ends with one of these by throwing CLI::RuntimeError(code).
inline constexpr int exit_complete = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_usage = 2;    // A wrong option or calibration.
inline constexpr int exit_damaged = 3;  // Finished, but the input was damaged or some files failed.

}  // namespace undistort::app
