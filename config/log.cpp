#include "config/log.h"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <mutex>

#include "config/log_handler.h"

namespace undistort {
namespace {

// The levels are in spdlog's order, which has one more below them.
class HandlerSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  explicit HandlerSink(std::function<void(LogLevel, std::string_view)> handler) : handler_(std::move(handler)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {  // NOLINT(readability-identifier-naming)
    handler_(static_cast<LogLevel>(message.level - 1), {message.payload.data(), message.payload.size()});
  }
  void flush_() override {}  // NOLINT(readability-identifier-naming)

  std::function<void(LogLevel, std::string_view)> handler_;
};

}  // namespace

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("undistort", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_level(spdlog::level::warn);
    return made;
  }();
  return instance;
}

void set_log_handler(LogLevel least, std::function<void(LogLevel, std::string_view)> handler) {
  logger().sinks().clear();
  if (handler) logger().sinks().push_back(std::make_shared<HandlerSink>(std::move(handler)));
  logger().set_level(static_cast<spdlog::level::level_enum>(static_cast<int>(least) + 1));
}

}  // namespace undistort
