#include "app/signals.h"

#include <chrono>
#include <csignal>
#include <thread>

namespace undistort::app {

std::stop_token catch_interruptions() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::stop_source stop;
  std::thread([signals, stop]() mutable {
    int number = 0;
    sigwait(&signals, &number);
    stop.request_stop();
    // `timeout` signals a process and then its group, which is still one request.
    const auto patience_ends = std::chrono::steady_clock::now() + std::chrono::milliseconds(200);
    do {
      sigwait(&signals, &number);
    } while (std::chrono::steady_clock::now() < patience_ends);
    std::signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
  }).detach();
  return stop.get_token();
}

}  // namespace undistort::app
