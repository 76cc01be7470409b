#include "app/signals.h"

#include <sys/signalfd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace undistort::app {
namespace {

sigset_t block_interruptions() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hang_up {};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // Not under nohup.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace

int interruption_descriptor() {
  const sigset_t signals = block_interruptions();
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

std::stop_token catch_interruptions() {
  const sigset_t signals = block_interruptions();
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
