#include "app/console.h"

#include <spdlog/sinks/base_sink.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <utility>

#include "config/log.h"

namespace undistort::app {
namespace {

// File names and tags reach the log, and must not steer the terminal or forge a line.
std::string spell_out_controls(std::string_view text) {
  std::string plain;
  for (const unsigned char byte : text) {
    plain += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, static_cast<char>(byte));
  }
  return plain;
}

// A line that wraps cannot be redrawn.
std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

class ConsoleSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  void set_status(const std::string& text) {
    const std::lock_guard lock(mutex_);
    print("", text);
  }

  void set_holding(bool holding, bool print_held) {
    const std::lock_guard lock(mutex_);
    holding_ = holding;
    const std::string held = std::exchange(held_, {});
    if (print_held) print(held, status_);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {  // NOLINT(readability-identifier-naming)
    const std::string label =
        message.level == spdlog::level::info ? "" : fmt::format("{}: ", spdlog::level::to_string_view(message.level));
    const std::string line = label + spell_out_controls({message.payload.data(), message.payload.size()}) + "\n";
    if (holding_) {
      held_ += line;
    } else {
      print(line, status_);
    }
  }
  void flush_() override {}  // NOLINT(readability-identifier-naming)

  void print(const std::string& lines, const std::string& status) {
    std::fputs(((status_.empty() ? "" : "\r\x1b[K") + lines + status).c_str(), stderr);
    status_ = status;
  }

  std::string status_;
  std::string held_;
  bool holding_ = false;
};

const std::shared_ptr<ConsoleSink>& console() {
  static const auto sink = std::make_shared<ConsoleSink>();
  return sink;
}

}  // namespace

void attach_console() {
  logger().sinks() = {console()};
  logger().set_level(spdlog::level::info);
}

void show_status_line(const std::string& text) { console()->set_status(text.substr(0, terminal_columns() - 1)); }

HeldLog::HeldLog() { console()->set_holding(!logger().should_log(spdlog::level::debug), false); }

HeldLog::~HeldLog() { console()->set_holding(false, false); }

void HeldLog::release() const { console()->set_holding(false, true); }

}  // namespace undistort::app
