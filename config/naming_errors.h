#pragma once

#include <string>

#include "warp/error.h"

namespace undistort {

// Runs the action, and puts a name in front of any UsageError's message.
template <class Action>
auto naming_errors(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const UsageError& error) {
    throw UsageError(name + ": " + error.what());
  }
}

}  // namespace undistort
