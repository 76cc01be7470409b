#include "pipeline/live/connection.h"

extern "C" {
#include <libavutil/opt.h>
}
#include <arpa/inet.h>
#include <dlfcn.h>
#include <netdb.h>
#include <spdlog/fmt/fmt.h>

#include <future>
#include <thread>

#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

constexpr const char* readable_schemes = "rtsp,rtsps,srt,udp,tcp,http,https";
constexpr const char* writable_schemes = "rtsp,rtsps,srt,udp,tcp";

bool rtsp_verifies_certificates() {
  const AVClass* options = av_find_input_format("rtsp")->priv_class;
  return av_opt_find(&options, "tls_verify", nullptr, 0, AV_OPT_SEARCH_FAKE_OBJ) != nullptr;
}

bool is_multicast(const std::string& host) {
  in_addr four{};
  in6_addr six{};
  if (inet_pton(AF_INET, host.c_str(), &four) == 1) return IN_MULTICAST(ntohl(four.s_addr));
  return inet_pton(AF_INET6, host.c_str(), &six) == 1 && IN6_IS_ADDR_MULTICAST(&six);
}

// libsrt prints to stderr by itself.
void capture_srt_log() {
  using Handler = void (*)(void*, int, const char*, int, const char*, const char*);
  const auto set_handler = reinterpret_cast<void (*)(void*, Handler)>(dlsym(RTLD_DEFAULT, "srt_setloghandler"));
  if (set_handler == nullptr) return;
  set_handler(nullptr, [](void* /*unused*/, int /*level*/, const char* /*file*/, int /*line*/, const char* /*area*/,
                          const char* message) { av_log(nullptr, AV_LOG_INFO, "%s", message); });
}

// What a server may redirect to is limited by this too.
const char* protocols_for(const Address& address) {
  if (address.is("rtsp")) return "tcp,udp,rtp";
  if (address.is("rtsps")) return "tls,tcp";
  return address.is("http,https") ? "http,https,httpproxy,tls,tcp" : "srt,udp,tcp";
}

}  // namespace

void check_url(const Address& address, const NetworkSettings& settings, bool writing) {
  const std::string name = address.name();
  const std::string schemes = writing ? writable_schemes : readable_schemes;
  if (!address.is(schemes.c_str())) {
    throw UsageError(
        fmt::format("{}: {} URL must be one of {}", name, writing ? "an output's" : "a source's", schemes));
  }
  if (address.is("srt,udp,tcp") && !address.has_port()) throw UsageError(name + ": needs a port");
  if (const auto phrase = address.option("passphrase");
      address.is("srt") && phrase && (phrase->size() < 10 || phrase->size() > 79)) {
    throw UsageError(name + ": SRT needs a passphrase of 10 to 79 characters");
  }
  if (address.is("srt") && avio_find_protocol_name("srt:") == nullptr) {
    throw UsageError(name + ": this FFmpeg was built without SRT");
  }
  if (address.is("rtsps") && !settings.insecure && !rtsp_verifies_certificates()) {
    throw UsageError(name + ": this FFmpeg cannot verify an RTSP server's certificate; --insecure goes on without");
  }
  std::error_code ignored;
  if (!settings.ca_file.empty() && !std::filesystem::is_regular_file(settings.ca_file, ignored)) {
    throw UsageError("--ca-file: " + settings.ca_file.string() + " is not a file");
  }
}

Connection::Connection(const Address& address, const NetworkSettings& settings, bool writing, std::stop_token stop)
    : address_(address), settings_(settings), writing_(writing), stop_(std::move(stop)) {
  static std::once_flag once;
  std::call_once(once, capture_srt_log);
  if (address.listens(writing)) return;
  expect_answer();
  wait_for_host_name();
}

// Nothing interrupts FFmpeg's own look-up, which takes many seconds while the network is down. So ours goes first, on a
// thread that can be left behind.
void Connection::wait_for_host_name() {
  std::packaged_task<int()> look_up([host = address_.host()] {
    addrinfo* found = nullptr;
    const int result = getaddrinfo(host.c_str(), nullptr, nullptr, &found);
    if (result == 0) freeaddrinfo(found);
    return result;
  });
  std::future<int> answer = look_up.get_future();
  std::thread(std::move(look_up)).detach();
  while (answer.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (stop_.stop_requested()) check(AVERROR_EXIT, address_.name(), "connect");
  }
  // A proxy may know a name that this machine does not.
  const int result = answer.get();
  if (result != 0 && (result == EAI_AGAIN || !address_.is("http,https"))) {
    throw Error(fmt::format("{}: cannot find the host: {}", address_.name().string(), gai_strerror(result)));
  }
  expect_answer();
}

void Connection::add_options(Dictionary& options) const {
  options.set("protocol_whitelist", protocols_for(address_));
  options.set("tls_verify", settings_.insecure ? "0" : "1");
  if (!settings_.ca_file.empty()) options.set("ca_file", settings_.ca_file);
  if (address_.is("rtsp,rtsps")) {
    options.set("rtsp_transport", settings_.rtsp_transport == RtspTransport::udp ? "udp" : "tcp");
  }
  if (address_.is("tcp")) options.set("tcp_nodelay", "1");
  // Whatever waits in the kernel is delay that can no longer be dropped.
  if (address_.is("tcp") && writing_) options.set("send_buffer_size", "131072");
  if (address_.is("udp") && writing_) options.set("pkt_size", "1316");  // Seven transport packets.
  if (address_.is("udp") && !writing_) {
    options.parse("buffer_size=8388608 fifo_size=178000 overrun_nonfatal=1");
    // FFmpeg would listen on every interface.
    if (!address_.host().empty() && !is_multicast(address_.host())) options.set("localaddr", address_.host());
  }
}

AVIOContext& Connection::open() {
  Dictionary options;
  add_options(options);
  const AVIOInterruptCB callback = interrupter();
  AVIOContext* bytes = nullptr;
  const int result = avio_open2(&bytes, address_.url().c_str(), writing_ ? AVIO_FLAG_WRITE : AVIO_FLAG_READ, &callback,
                                options.address());
  bytes_.reset(bytes);
  if (result < 0) check_silence();
  if (result < 0 && address_.listens(writing_) && !stop_.stop_requested()) {
    throw UsageError(address_.name().string() + ": cannot listen there: " + failure_reason(result));
  }
  check(result, address_.name(),
        address_.is("srt") ? "connect (check the port, the passphrase and the streamid)" : "connect");
  return *bytes_;
}

bool Connection::is_over() const { return stop_.stop_requested() || steady_seconds() > deadline_; }

AVIOInterruptCB Connection::interrupter() {
  return {[](void* self) -> int { return static_cast<Connection*>(self)->is_over(); }, this};
}

void Connection::expect_answer(double extra_seconds) {
  deadline_ = steady_seconds() + settings_.timeout + extra_seconds;
}

void Connection::check_silence() const {
  if (stop_.stop_requested() || !is_over()) return;
  throw Error(fmt::format("{}: has {} for {:g} s", address_.name().string(),
                          writing_ ? "taken nothing" : "sent no frame", settings_.timeout));
}

}  // namespace undistort
