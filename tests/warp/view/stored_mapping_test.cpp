#include "warp/view/stored_mapping.h"

#include "tests/support/cameras.h"
#include "tests/support/mappings.h"

namespace undistort::test {
namespace {

TEST(StoredMapping, InterpolatesUpToAHoleAndNeverFromIt) {
  const StoredMapping mapping(
      std::make_shared<StoredMap>(StoredMap{{3, 2}, {10, 5, 12, 5, -1, -1, 10, 8, 12, 8, -1, -1}}), {20, 20});
  EXPECT_EQ(position_of(mapping, {1, 1}), (Vec2{12, 8}));
  EXPECT_EQ(position_of(mapping, {0.5, 0.5}), (Vec2{11, 6.5}));
  EXPECT_EQ(position_of(mapping, {1.5, 0}), (Vec2{13, 5}));
  EXPECT_EQ(position_of(mapping, {-1, 0}), (Vec2{8, 5}));
  EXPECT_FALSE(is_finite(position_of(mapping, {2, 0})));
}

TEST(StoredMapping, StValuesRunFromTheBottomLeftCorner) {
  const StoredMapping mapping(std::make_shared<StoredMap>(StoredMap{{1, 1}, {0.125, 0.25}, true}), {4, 2});
  EXPECT_EQ(position_of(mapping, {0, 0}), (Vec2{0, 1}));
}

}  // namespace
}  // namespace undistort::test
