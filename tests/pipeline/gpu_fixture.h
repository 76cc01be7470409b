#pragma once

#include <random>

#include "tests/pipeline/file_fixture.h"
#include "tests/support/backends.h"

namespace undistort::test {

// Runs on the GPU, through a lens that moves every pixel.
class GpuFixture : public FileFixture {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    write_lens("lens.yaml", -0.2);
    settings.engine.backend = BackendChoice::cuda;
    settings.overwrite = true;
  }

  FileReport run_with(DecoderChoice decoder, const std::string& input, const std::string& output) {
    settings.decoder = decoder;
    return attempt(input, output);
  }

  // Writes `bytes` over the middle of a file's packet, which leaves the container whole.
  void overwrite_in_packet(const std::string& file, int number, const std::string& bytes) const {
    const auto field = [&](const char* name) { return std::stoul(split(probe(file, name, "v")).at(number)); };
    ASSERT_GT(field("packet=size"), 2 * bytes.size() + 100);
    const std::size_t middle = field("packet=pos") + field("packet=size") / 2;
    write(file, file_content(path() / file).replace(middle, bytes.size(), bytes));
  }

  // What bad cables and disks leave.
  static std::vector<std::string> overwritings() {
    std::minstd_rand random(1);
    std::string noise(1500, '\0');
    std::ranges::generate(noise, [&] { return static_cast<char>(random() >> 8); });
    return {noise, std::string(4096, '\0'), std::string(4000, 'U')};
  }

  // Large enough for the hardware, and of the lens's shape.
  static inline const std::string large_bars = "-f lavfi -i testsrc2=s=320x240:r=25:d=0.8 ";
  static inline const std::string noisy_bars = large_bars + "-vf noise=alls=30:allf=t ";
};

}  // namespace undistort::test
