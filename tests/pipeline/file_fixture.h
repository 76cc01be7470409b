#pragma once

#include <gmock/gmock.h>
#include <spdlog/sinks/ostream_sink.h>

#include <sstream>

#include "config/log.h"
#include "pipeline/undistort_file.h"
#include "tests/support/media.h"
#include "warp/error.h"

namespace undistort::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Runs undistort_file in a folder of its own, through a lens that changes nothing unless a test swaps it.
class FileFixture : public testing::Test, protected MediaFolder {
 protected:
  FileFixture() {
    settings.geometry.calibration = write_lens("lens.yaml", 0);
    settings.geometry.view.framing = Framing::same;
    logger().set_level(spdlog::level::info);
    logger().sinks() = {std::make_shared<spdlog::sinks::ostream_sink_mt>(log_)};
  }
  ~FileFixture() override { logger().sinks() = usual_sinks_; }

  // A pincushion lens, whose corners come out as fill.
  void use_lens_with_fill() { write_lens("lens.yaml", 0.3); }

  FileReport attempt(const std::string& input, const std::string& output) {
    settings.routes = {{path() / input, output == "null" ? std::filesystem::path(output) : path() / output}};
    return undistort_file(settings, control);
  }
  void correct(const std::string& input, const std::string& output) {
    EXPECT_THAT(attempt(input, output).damage, IsEmpty());
  }

  // The message of the exception that the run must end in, leaving no file behind.
  template <class Expected>
  std::string refusal(const std::string& input, const std::string& output) {
    const std::set<std::string> before = names();
    try {
      attempt(input, output);
    } catch (const std::exception& error) {
      EXPECT_EQ(typeid(error), typeid(Expected)) << error.what();
      EXPECT_EQ(names(), before);
      return error.what();
    }
    ADD_FAILURE() << input << " to " << output << " was not refused";
    return "";
  }

  // A track's display matrix lies 44 bytes after the name of its header.
  void turn_clockwise(const std::string& mp4) const {
    using namespace std::string_view_literals;
    patch(mp4, "tkhd", "\0\0\0\0\0\1\0\0\0\0\0\0\xff\xff\0\0\0\0\0\0"sv, 44);
  }

  std::string log() const { return log_.str(); }

  FileSettings settings;
  RunControl control;

 private:
  std::ostringstream log_;
  const std::vector<spdlog::sink_ptr> usual_sinks_ = logger().sinks();
};

// For tables of cases that have a `name`.
inline constexpr auto case_name = [](const auto& info) -> std::string { return info.param.name; };

}  // namespace undistort::test
