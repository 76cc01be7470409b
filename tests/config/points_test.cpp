#include "config/points.h"

#include <sstream>

#include "tests/config/fixtures.h"

namespace undistort::test {
namespace {

// Doubles every coordinate.
std::string doubled_lines(const std::string& lines) {
  const Eye eye{{{}, camera_matrix(2, 2, 0, 0), {}}, {{{}, camera_matrix(1, 1, 0, 0), {}}}};
  std::istringstream input(lines);
  std::ostringstream output;
  ThreadPool pool(2);
  map_point_lines(eye, input, output, pool);
  return output.str();
}

TEST(Points, TakesLinesAsPeopleWriteThem) {
  EXPECT_EQ(
      doubled_lines(
          "\xEF\xBB\xBFx,y\n1.5 -2\r\n\n# note\n+1e1,\t0.00000005 # tip\n-0.00000001; 4.99999999\nnan nan\n1e12 0"),
      "x,y\n3.0000000 -4.0000000\n\n# note\n20.0000000 0.0000001\n0.0000000 10.0000000\nnan nan\n2e+12 0.0000000\n");
  EXPECT_EQ(doubled_lines(""), "");
}

TEST(Points, KeepsTheOrderAcrossBlocksAndCountsLines) {
  std::string input, expected;
  for (int i = 0; i < 200000; ++i) {
    input += std::to_string(i) + " 0.125\n";
    expected += std::to_string(2 * i) + ".0000000 0.2500000\n";
  }
  EXPECT_TRUE(doubled_lines(input) == expected);
  EXPECT_THAT(refusal([&] { doubled_lines(input + "1\n"); }), HasSubstr("line 200001"));
}

TEST(Points, RefusesAnythingButTwoNumbers) {
  for (const std::string& line : {std::string("1 2 3"), {"1,5 2,5"}, {"1-2"}, {"one two"}, std::string(3 << 20, '1')}) {
    EXPECT_THAT(refusal([&] { doubled_lines(line); }), HasSubstr("line 1 "));
  }
}

}  // namespace
}  // namespace undistort::test
