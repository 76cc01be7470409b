#include <gmock/gmock.h>
#include <spdlog/fmt/fmt.h>

#include <regex>

#include "tests/support/board_studio.h"
#include "tests/support/eventually.h"
#include "tests/support/media.h"
#include "tests/support/stream_server.h"

namespace undistort::test {
namespace {

std::vector<std::string> matches_in(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  std::vector<std::string> found;
  for (const std::string& line : split(text, '\n')) {
    for (auto match = std::sregex_iterator(line.begin(), line.end(), expression); match != std::sregex_iterator();
         ++match) {
      found.push_back((*match)[1]);
    }
  }
  return found;
}

// The lines between the fences of one language.
std::vector<std::string> fenced_lines(const std::filesystem::path& page, const std::string& language) {
  std::vector<std::string> lines;
  bool is_inside = false;
  for (const std::string& line : split(file_content(page), '\n')) {
    if (line.starts_with("```")) {
      is_inside = line.substr(3) == language;
    } else if (is_inside) {
      lines.push_back(line);
    }
  }
  return lines;
}

std::set<std::filesystem::path> manual_pages() {
  std::set<std::filesystem::path> pages{"README.md"};
  for (const auto& entry : std::filesystem::directory_iterator("docs")) {
    if (entry.path().extension() == ".md") pages.insert(entry.path());
  }
  return pages;
}

// Holds all that the examples name.
class Manual : public testing::Test, protected MediaFolder {
 protected:
  static constexpr Size frame{640, 480};

  void SetUp() override {
    SKIP_WITHOUT_STREAM_SERVER();
    make_media();
    make_calibrations();
    server_.emplace();
    camera_.emplace(
        split("ffmpeg -nostdin -v error -re -stream_loop 2000 -i in.mp4 -c copy -f rtsp -rtsp_transport tcp " +
              server_->rtsp("main")),
        "", path());
    ASSERT_TRUE(eventually([&] { return server_->publications("main") > 0; }));
    rtsp_host_ = server_->rtsp("");
  }

  void make_media() const {
    for (const char* folder : {"photos", "clips", "shots", "frames", "archive", "front", "rear", "spare",
                               "scene/images", "scene/sparse/0"}) {
      std::filesystem::create_directories(path() / folder);
    }
    ffmpeg("-f lavfi -i testsrc2=s=640x480:r=25:d=0.2 -g 2 short.mp4");
    ffmpeg("-stream_loop 55 -i short.mp4 -c copy in.mp4");
    ffmpeg(
        "-i short.mp4 shot.mov in.mov flat-with-graphics.mov clips/a.mp4 rear/a.mp4 photos/%d.jpg shots/%04d.png "
        "front/%d.jpg spare/%d.jpg scene/images/%d.jpg -s 1280x480 side-by-side.mp4");
    ffmpeg("-i short.mp4 -map 0 -map 0 -c copy drive.mp4");
    const BoardStudio studio(wide_lens(frame), {9, 6}, board_ink({9, 6}), 1);
    std::vector<Pose> poses = studio.tour(12, 1.8);
    studio.photograph(poses, path() / "left");
    for (Pose& pose : poses) pose.translation.x -= 1;
    studio.photograph(poses, path() / "right");
    ffmpeg("-i left/%02d.pgm -i right/%02d.pgm -map 0 board.mp4 -map 0 left.mp4 -map 1 right.mp4");
    for (const char* name : {"distorted.txt", "right.txt"}) write(name, "100 200\n");
  }

  void make_calibrations() const {
    for (const char* name : {"camera.yaml", "lens.yaml", "front.yaml", "rear.yaml"}) write_lens(name, -0.2, frame);
    const std::string camera =
        "  camera_model: pinhole\n  intrinsics: [500, 500, 320, 240]\n  resolution: [640, 480]\n"
        "  distortion_model: radtan\n  distortion_coeffs: [-0.2, 0, 0, 0]\n";
    const std::string pose = "  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]\n";
    for (const char* name : {"camchain.yaml", "rig.yaml"})
      write(name, fmt::format("cam0:\n{0}cam1:\n{0}{1}", camera, pose));
    const auto kitti = [](int id) {
      return fmt::format(
          "S_0{0}: 640 480\nK_0{0}: 500 0 320 0 500 240 0 0 1\nD_0{0}: -0.2 0 0 0 0\n"
          "R_0{0}: 1 0 0 0 1 0 0 0 1\nT_0{0}: -0.{0} 0 0\n",
          id);
    };
    write("calib_cam_to_cam.txt", kitti(0) + kitti(2) + kitti(3));
    write("scene/sparse/0/cameras.txt", "1 SIMPLE_RADIAL 640 480 500 320 240 -0.2\n");
    write("scene/sparse/0/images.txt", "1 1 0 0 0 0 0 0 1 1.jpg\n\n");
    write("scene/sparse/0/points3D.txt", "");
    write("groups.yaml", fmt::format("{}\n", fmt::join(fenced_lines("docs/batch.md", "yaml"), "\n")));
    write("settings.toml", fmt::format("{}\n", fmt::join(fenced_lines("docs/command-line.md", "toml"), "\n")));
  }

  // A file stands in for a camera, our own server for other hosts, and SDL's dummy driver for a screen.
  void expect_to_run(std::string command) const {
    for (const std::string& output : matches_in(command, "-o ([a-z][a-z0-9.-]*)(?= |$)")) {
      for (const std::string& name : names()) {
        if (name.starts_with(output)) std::filesystem::remove_all(path() / name);
      }
    }
    command = std::regex_replace(command, std::regex("/dev/video0"), "short.mp4");
    command = std::regex_replace(command, std::regex("live rtsp"), "live --duration 1 rtsp");
    command = std::regex_replace(command, std::regex("rtsp://[a-z]+/"), rtsp_host_);
    const std::string stand_ins =
        "undistort() { SDL_VIDEODRIVER=dummy \"$0\" \"$@\"; }; ffplay() { ffmpeg -v error -i \"$1\" -f null -; }\n"
        "grab-frames() { head -c 4608000 /dev/zero; }; use-frames() { test \"$(wc -c)\" -gt 0; }\n";
    const Outcome outcome =
        Process({"bash", "-o", "pipefail", "-c", stand_ins + command, undistort_program()}, "", path()).wait();
    EXPECT_EQ(outcome.exit_code, 0) << command << "\n" << outcome.err;
  }

  std::optional<StreamServer> server_;
  std::optional<Process> camera_;
  std::string rtsp_host_;
};

// In order, since later ones use what earlier ones made.
TEST_F(Manual, ItsCommandsRun) {
  int count = 0;
  for (const std::filesystem::path& page : manual_pages()) {
    for (const std::string& line : fenced_lines(page, "sh")) {
      if (line.find("undistort ") == line.npos) continue;
      expect_to_run(line);
      ++count;
    }
  }
  EXPECT_GE(count, 25);
  expect_to_run("undistort file short.mp4 -o out.mp4 --config settings.toml");
}

TEST_F(Manual, EveryHelpHasAnExampleThatRuns) {
  const std::string help = run_undistort({"--help"}).out;
  std::vector<std::string> commands = matches_in(help, "^  ([a-z]+)  ");
  EXPECT_EQ(commands.size(), 8U);
  commands.emplace_back("--help");
  for (const std::string& command : commands) {
    const std::vector<std::string> examples = matches_in(run_undistort({command, "--help"}).out, "^Example: (.*)");
    EXPECT_FALSE(examples.empty()) << command;
    for (const std::string& example : examples) expect_to_run(example);
  }
}

TEST(ManualPages, NameOnlyPagesHeadingsScriptsAndOptionsThatExist) {
  std::string helps;
  for (const std::string& command : matches_in(run_undistort({"--help"}).out, "^  ([a-z]+)  "))
    helps += run_undistort({command, "--help"}).out;
  const std::vector<std::string> options = matches_in(helps + run_undistort({"--help"}).out, "(--[a-z-]+)");
  for (const std::filesystem::path& page : manual_pages()) {
    const std::string text = file_content(page);
    for (const std::string& link : matches_in(text, R"(\]\(([^)]+)\))")) {
      const std::size_t mark = link.find('#');
      const std::filesystem::path target = mark == 0 ? page : page.parent_path() / link.substr(0, mark);
      ASSERT_TRUE(std::filesystem::exists(target)) << page << link;
      if (mark == link.npos) continue;
      const std::string heading = std::regex_replace(link.substr(mark + 1), std::regex("-"), "[ ,-]+");
      EXPECT_TRUE(std::regex_search(file_content(target), std::regex("# " + heading + "\n", std::regex::icase)))
          << page << link;
    }
    for (const std::string& script :
         matches_in(text, "(?:^|[ `])((?:tests|samples|cmake|pipeline|warp|config)/[a-z_/.-]*[a-z])")) {
      EXPECT_TRUE(std::filesystem::exists(script)) << page << script;
    }
    if (page.stem() == "install") continue;  // Its options are those of other tools.
    for (const std::string& option : matches_in(text, "`(--[a-z-]+)"))
      EXPECT_THAT(options, testing::Contains(option)) << page;
  }
}

}  // namespace
}  // namespace undistort::test
