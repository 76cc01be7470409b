#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <spdlog/fmt/fmt.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/eventually.h"
#include "tests/support/loopback.h"
#include "tests/support/media.h"
#include "tests/support/process.h"

namespace undistort::test {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Runs `undistort live` in a folder of its own, with lens.yaml and stats.json.
class LiveFixture : public testing::Test, protected MediaFolder {
 protected:
  static constexpr std::size_t frame_bytes = 160 * 120 * 3 / 2;

  LiveFixture() { write_lens("lens.yaml", -0.2); }

  // conda-forge builds FFmpeg without it.
  bool has_srt() const { return tool("ffmpeg -v error -protocols").find(" srt\n") != std::string::npos; }

  // An input for ffmpeg.
  static std::string pattern(double seconds) {
    return fmt::format("-f lavfi -i testsrc2=s=160x120:r=25:d={} ", seconds);
  }
  // White, with a beep, for the first fifth of each second.
  static std::string flashes(double seconds) {
    return fmt::format(
        "-f lavfi -i color=s=160x120:r=25:d={0},drawbox=c=white:t=fill:enable='lt(mod(t+0.001,1),0.2)' "
        "-f lavfi -i aevalsrc='sin(2000*t)*lt(mod(t,1),0.2)':s=48000:d={0} ",
        seconds);
  }
  static inline const std::string camera_codec = "-c:v libx264 -preset ultrafast -tune zerolatency -g 10 ";

  std::unique_ptr<Process> spawn(const std::string& command) const {
    return std::make_unique<Process>(split(command), "", path());
  }
  // ffmpeg, at the rate of its input.
  std::unique_ptr<Process> send(const std::string& arguments) const {
    return spawn("ffmpeg -nostdin -v error -y -re " + arguments);
  }

  // `prefix` is a command that runs ours, such as env.
  std::unique_ptr<Process> start(const std::string& arguments, const std::string& prefix = "") const {
    std::filesystem::remove(path() / "stats.json");
    std::vector<std::string> words = split(prefix);
    words.push_back(undistort_program());
    std::ranges::move(split("live -c lens.yaml --stats stats.json " + arguments), std::back_inserter(words));
    // A busy machine must not pass for a lost connection.
    if (arguments.find("--timeout") == arguments.npos) words.emplace_back("--timeout=120");
    return std::make_unique<Process>(words, "", path());
  }
  Outcome run(const std::string& arguments) const { return start(arguments)->wait(); }
  void succeed(const std::string& arguments) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  }
  static Outcome interrupt(Process& process, int signal = SIGINT) {
    process.send_signal(signal);
    if (!eventually([&] { return process.has_ended(); })) process.send_signal(SIGKILL);
    return process.wait();
  }
  static Outcome stop(Process& process, int exit_code = 0, int signal = SIGINT) {
    Outcome outcome = interrupt(process, signal);
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err;
    return outcome;
  }
  // A camera does not wait, so on a busy machine frames may be missed or late. The exit code must then say so.
  void stop_filming(Process& process) const {
    const Outcome outcome = interrupt(process);
    const std::vector<std::string> shortfalls = stats().at("shortfalls");
    EXPECT_THAT(shortfalls, testing::Each(testing::ContainsRegex("lacks|gave no frame|was down")));
    EXPECT_EQ(outcome.exit_code, shortfalls.empty() ? 0 : 3) << outcome.err;
  }
  // A named pipe that already holds these bytes, of at most 1 MiB. Its reader gets no end while the result lives.
  Socket fill_pipe(const std::string& name, const std::string& bytes) const {
    mkfifo((path() / name).c_str(), 0600);
    Socket pipe(open((path() / name).c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
    fcntl(pipe.descriptor(), F_SETPIPE_SZ, 1 << 20);
    EXPECT_TRUE(write_all(pipe.descriptor(), bytes));
    return pipe;
  }
  // With the pipe "in" as its source.
  std::unique_ptr<Process> start_on_stored(const std::string& bytes, const std::string& arguments) const {
    const Socket source = fill_pipe("in", bytes);
    auto live = start("in " + arguments);
    EXPECT_TRUE(eventually([&] { return live->has_ended() || unread_bytes(source) < std::ssize(bytes); }));
    return live;
  }
  static int unread_bytes(const Socket& pipe) {
    int bytes = 0;
    ioctl(pipe.descriptor(), FIONREAD, &bytes);
    return bytes;
  }
  void expect_refusal(const std::string& arguments, int exit_code, const std::string& cause) const {
    std::filesystem::remove(path() / "stats.json");
    const std::set<std::string> before = names();
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.exit_code, exit_code) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(names(), before) << arguments;
  }

  static testing::AssertionResult logs(const Process& process, const std::string& words, int times = 1) {
    const auto has_logged = [&] { return occurrences(process.err(), words) >= times; };
    eventually([&] { return has_logged() || process.has_ended(); });
    return testing::AssertionResult(has_logged()) << "'" << words << "' is not in: " << process.err();
  }
  // Whether a file gains this many more frames.
  bool grows(const std::string& file, int frames = 10) const {
    const int before = frame_count(file);
    return eventually([&] { return frame_count(file) >= before + frames; });
  }
  // Of a file that may be unfinished, or missing.
  int frame_count(const std::string& file) const {
    return occurrences(
        spawn("ffprobe -v quiet -select_streams v -show_entries packet=size -of compact " + file)->wait().out, "size=");
  }
  std::vector<double> times(const std::string& file, const std::string& stream = "v") const {
    std::vector<double> values;
    for (const std::string& time : split(probe(file, "packet=pts_time", stream))) values.push_back(std::stod(time));
    return values;
  }
  nlohmann::json stats() const { return nlohmann::json::parse(file_content(path() / "stats.json")); }

  // Each flash of flashes() that lies between others has its beep. Frames may be missing before the flash.
  void expect_sound_in_step(const std::string& file) const {
    const auto ends = [&](const std::string& filter, const std::string& key) {
      const std::string log = spawn("ffmpeg -nostdin -copyts -i " + file + " " + filter + " -f null -")->wait().err;
      std::vector<double> found;
      for (std::size_t at = log.find(key); at != log.npos; at = log.find(key, at + 1))
        found.push_back(std::atof(&log[at + key.size()]));
      return found;
    };
    const std::vector<double> lights = ends("-an -vf blackdetect=d=0.1", "black_end:");
    const std::vector<double> beeps = ends("-vn -af silencedetect=d=0.1:n=0.1", "silence_end:");
    ASSERT_GE(lights.size(), 2U) << file;
    const double light = lights[lights.size() - 2];
    const std::vector<double> frames = times(file);
    double dark = 0;
    for (const double time : frames) dark = time < light - 0.001 ? std::max(dark, time) : dark;
    constexpr double period = 0.04;
    EXPECT_THAT(beeps, testing::Contains(AllOf(testing::Ge(dark + period - 0.03), testing::Le(light + 0.03)))) << file;
  }
};

}  // namespace undistort::test
