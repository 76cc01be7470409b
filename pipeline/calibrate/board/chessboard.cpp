#include "pipeline/calibrate/board/chessboard.h"

namespace undistort {

Sighting find_chessboard(const Reduced& picture, Size corners, bool is_thorough) {
  std::vector<cv::Point2f> found;
  // The older detector is quicker on a clean picture, but can spend seconds on a noisy one.
  const auto search = [&](int flags) {
    return cv::findChessboardCornersSB(picture.gray, to_cv(corners), found, flags);
  };
  if (!search(cv::CALIB_CB_NORMALIZE_IMAGE) && !(is_thorough && search(0))) return {};
  const auto at = [&](int x, int y) { return picture.enlarged(found[y * corners.width + x]); };

  std::vector<RoughCorner> rough;
  for (int y = 0; y < corners.height; ++y) {
    for (int x = 0; x < corners.width; ++x) {
      const cv::Point before(std::max(x - 1, 0), std::max(y - 1, 0));
      const cv::Point after(std::min(x + 1, corners.width - 1), std::min(y + 1, corners.height - 1));
      // The outer squares of many boards are cut short.
      constexpr double clearance = 0.3;
      rough.push_back({cv::Point2f(x, y), at(x, y), (at(after.x, y) - at(before.x, y)) / (after.x - before.x),
                       (at(x, after.y) - at(x, before.y)) / (after.y - before.y), clearance});
    }
  }
  // Seen from its front, as the other camera of a pair has it too.
  if (rough[0].across.cross(rough[0].down) < 0) {
    for (RoughCorner& corner : rough) corner.place.x = corners.width - 1 - corner.place.x;
  }
  return refine_corners(picture.whole, rough);
}

}  // namespace undistort
