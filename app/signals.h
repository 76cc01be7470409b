#pragma once

#include <stop_token>

namespace undistort::app {

// From now on the first Ctrl-C, SIGTERM or SIGHUP requests a stop, and a second ends the process. A closed pipe or a
// file size limit becomes an error from write(). Call it once, before any other thread starts.
std::stop_token catch_interruptions();

// The same for a process that must stay without threads: a descriptor that can be read after such a signal.
int interruption_descriptor();

}  // namespace undistort::app
