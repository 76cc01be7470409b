// calibrate_bench FOLDER [PATTERN]: `undistort calibrate` on rendered boards, with its time and its distance from the
// true lens. The inputs are made in FOLDER, unless they are there already. Run it in the project's root.

#include <spdlog/fmt/fmt.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "config/rig.h"
#include "pipeline/calibrate/opencv.h"
#include "tests/support/board_studio.h"
#include "tests/support/media.h"
#include "tests/support/process.h"
#include "warp/stopwatch.h"

namespace undistort::test {
namespace {

struct BenchBoard {
  std::string name;
  std::string options;
  cv::Mat ink;
  double margin;  // As for BoardStudio::tour().
};

struct Case {
  std::string name;
  Camera lens;
  BenchBoard board;
  int frames;  // Over 100 make an H.264 clip at 30 fps.
};

void film(const BoardStudio& studio, const std::vector<Pose>& poses, const std::filesystem::path& clip) {
  const MediaFolder folder;
  studio.photograph(poses, folder / "frames");
  folder.ffmpeg("-r 30 -i frames/%02d.pgm -pix_fmt yuv420p -preset veryfast -b:v 20M " + clip.string());
}

void run_case(const Case& test, const std::filesystem::path& folder) {
  const bool is_clip = test.frames > 100;
  const std::filesystem::path input = folder / (test.name + (is_clip ? ".mp4" : ""));
  const BoardStudio studio(test.lens, corners_of_sheet(test.board.ink), test.board.ink,
                           test.lens.size().width > 1000 ? (is_clip || test.lens.size().width > 2000 ? 1 : 2) : 3);
  const std::vector<Pose> poses = studio.tour(test.frames, test.board.margin);
  if (!std::filesystem::exists(input)) is_clip ? film(studio, poses, input) : studio.photograph(poses, input);

  const std::filesystem::path output = folder / (test.name + ".yaml");
  std::vector<std::string> command{"calibrate", input, "-o", output, "--overwrite", "--json", "--quiet"};
  std::ranges::move(split(test.board.options), std::back_inserter(command));
  Outcome run;
  const double seconds = seconds_for([&] { run = run_undistort(command); });
  const nlohmann::json camera = nlohmann::json::parse(run.out)["cameras"][0];
  fmt::print("{:<30}{:>6.1f} s; found in {} of {}, {} used; ", test.name, seconds, camera["found"].dump(),
             camera["searched"].dump(), camera["views"].size());
  if (run.exit_code != 0) return fmt::print("{}", run.err);

  const Camera found = Rig({.calibration = output}).camera().camera;
  const std::vector<Vec2> points = studio.corners_seen(poses);
  fmt::print("{} {}, RMS {:.3f} px; at most {:.3f} px from the truth; principal point {:.2f} px off\n",
             found.spec().model, camera["chosen"]["coefficient_count"].dump(), camera["chosen"]["error"].get<double>(),
             worst_misplacement(found, test.lens, points), norm(found.principal_point() - test.lens.principal_point()));
}

}  // namespace
}  // namespace undistort::test

int main(int argc, char** argv) try {
  using namespace undistort::test;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::regex pattern(words.size() > 1 ? words[1] : ".");
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::array<BenchBoard, 5> boards{
      {{"chessboard", "", board_ink({9, 6}), 1.1},
       {"charuco", "--charuco", board_ink({9, 6}, cv::aruco::DICT_4X4_50, 0.6), -0.5},
       {"aprilgrid", "--aprilgrid --board 6x4", aprilgrid_ink({6, 4}), -0.5},
       {"circles", "--circles", circles_ink({9, 6}, false, 0.3), 0.6},
       {"asymmetric", "--asymmetric-circles --board 6x7", circles_ink({6, 7}, true, 0.4), 0.7}}};
  std::vector<Case> cases;
  for (const auto& [name, lens] : {std::pair{"narrow", &narrow_lens},
                                   {"wide", wide_lens},
                                   {"fisheye", fisheye_lens},
                                   {"circular", circular_lens}}) {
    for (const BenchBoard& board : boards) {
      const std::string stem = fmt::format("{}-{}", name, board.name);
      cases.push_back({stem + "-800", lens({800, 600}), board, 20});
      cases.push_back({stem + "-1080p", lens({1920, 1080}), board, 30});
      if (lens == wide_lens) cases.push_back({stem + "-12mp", lens({4000, 3000}), board, 20});
      if (lens == wide_lens || lens == fisheye_lens)
        cases.push_back({stem + "-minute", lens({1920, 1080}), board, 1800});
    }
  }
  for (const Case& test : cases) {
    if (std::regex_search(test.name, pattern)) run_case(test, std::filesystem::absolute(words.at(0)));
  }
} catch (const std::exception& error) {
  fmt::print(stderr, "{}; tests/bench/calibrate_bench.cpp begins with the usage\n", error.what());
  return 1;
}
