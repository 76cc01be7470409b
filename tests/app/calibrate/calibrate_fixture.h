#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "config/rig.h"
#include "pipeline/calibrate/opencv.h"
#include "tests/support/board_studio.h"
#include "tests/support/media.h"
#include "tests/support/process.h"

namespace undistort::test {

using testing::HasSubstr;

// Runs `undistort calibrate` in a folder of its own.
class CalibrateFixture : public testing::Test, protected MediaFolder {
 protected:
  static constexpr Size frame{640, 480};
  static constexpr Size corners{9, 6};

  static BoardStudio studio_for(const Camera& lens, int dictionary = -1) {
    return {lens, corners, board_ink(corners, dictionary, 0.6), 2};
  }

  static BoardStudio studio_for(const Camera& lens, const cv::Mat& ink) {
    return {lens, corners_of_sheet(ink), ink, 2};
  }

  std::unique_ptr<Process> start(const std::string& arguments, const std::string& prefix = "") const {
    std::vector<std::string> words = split(prefix);
    words.push_back(undistort_program());
    std::ranges::move(split("calibrate " + arguments), std::back_inserter(words));
    return std::make_unique<Process>(words, "", path());
  }
  nlohmann::json succeed(const std::string& arguments, int exit_code = 0) const {
    const Outcome outcome = start(arguments + " --json --overwrite")->wait();
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.err << outcome.out;
    return nlohmann::json::parse(outcome.out);
  }
  Outcome expect_refusal(const std::string& arguments, int exit_code, const std::string& cause) const {
    const std::set<std::string> before = names();
    Outcome outcome = start(arguments)->wait();
    EXPECT_EQ(outcome.exit_code, exit_code) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
    EXPECT_EQ(names(), before) << arguments;
    return outcome;
  }
  Camera camera_in(const std::string& file) const { return Rig({.calibration = path() / file}).camera().camera; }
};

}  // namespace undistort::test
