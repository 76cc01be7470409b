#include <random>
#include <set>

#include "tests/config/fixtures.h"
#include "tests/fuzz/exercise.h"

namespace undistort::test {
namespace {

// What the fuzzer does, briefly and with a seed. Inputs that it finds belong in this file too.
TEST(DamagedFiles, AreRefusedOrGiveASoundView) {
  std::minstd_rand random(4);
  constexpr std::string_view letters = "0123456789-e.,: \n[]{}'\"#&*!<";
  for (const auto& entry :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator("tests/config/cases"), {})) {
    const std::string whole = file_content(entry);
    for (int trial = 0; trial < 50; ++trial) {
      std::string text = trial % 10 == 0 ? whole.substr(0, 1 + random() % whole.size()) : whole;
      const std::size_t place = random() % text.size();
      text[place] = letters[random() % letters.size()];
      EXPECT_NO_THROW(exercise_calibration(text)) << text;
    }
  }
}

}  // namespace
}  // namespace undistort::test
