#include "pipeline/calibrate/board/layout.h"

#include <spdlog/fmt/fmt.h>

#include "config/document/parsers.h"
#include "config/document/text.h"
#include "config/naming_errors.h"

namespace undistort {
namespace {

// The field must be spelled as in Kalibr, so that its absence can be reported in the user's terms.
const Field& target_field(const Field& target, const std::string& name) {
  const Field* field = target.find(simplified(name));
  if (field == nullptr) throw UsageError("has no " + name + ", which a Kalibr target needs");
  return *field;
}

Board board_of_target(const Field& target) {
  const auto length = [&](const char* name) { return target_field(target, name).positive_number(); };
  const auto count = [&](const char* name) {
    const double value = length(name);
    if (value != std::floor(value) || value > 1000)
      target_field(target, name).fail("must be a whole number below 1000");
    return static_cast<int>(value);
  };
  const Field& type = target_field(target, "target_type");
  const std::string word = simplified(type.text());
  if (word == "aprilgrid") {
    return {.count = {count("tagCols"), count("tagRows")},
            .pattern = BoardPattern::aprilgrid,
            .square = length("tagSize"),
            .tag_gap = length("tagSpacing")};
  }
  if (word == "circlegrid") {
    const bool is_asymmetric = target_field(target, "asymmetricGrid").is_true();
    return {.count = {count("targetCols"), count("targetRows")},
            .pattern = is_asymmetric ? BoardPattern::asymmetric_circles : BoardPattern::circles,
            .square = length("spacingMeters")};
  }
  if (word != "checkerboard")
    type.fail("is '" + printable(type.text()) + "', not aprilgrid, checkerboard or circlegrid");
  const Size corners{count("targetCols"), count("targetRows")};
  const double width = length("colSpacingMeters");
  const double height = length("rowSpacingMeters");
  // A print's slight stretch is fitted with the rest of its shape.
  if (std::abs(height / width - 1) < 0.01) return {.count = corners, .square = std::sqrt(width * height)};
  return {.count = corners, .square = width, .row_pitch = height / width};
}

}  // namespace

void check_board(const Board& board) {
  constexpr int most_across = 43;  // A ChArUco dictionary has a thousand markers.
  const bool has_tags = board.pattern == BoardPattern::aprilgrid;
  const auto [fewer, more] = std::minmax(board.count.width, board.count.height);
  if (fewer < 3 || more > most_across) {
    const char* counted = has_tags ? "tags" : board.has_circles() ? "circles" : "inner corners";
    throw UsageError(fmt::format("--board must have 3 to {} {} each way", most_across, counted));
  }
  if (has_tags && fewer * more > most_tags)
    throw UsageError(fmt::format("an AprilGrid has at most {} tags", most_tags));
  if (board.square && !(*board.square >= 1e-4 && *board.square <= 1)) {
    throw UsageError("the size of a square, as in --square, is in metres, from 0.0001 to 1: 25 mm is 0.025");
  }
  if (!(board.tag_gap >= 0.1 && board.tag_gap <= 1)) {
    throw UsageError("tagSpacing is the gap as a share of tagSize, from 0.1 to 1, and is usually 0.3");
  }
  if (!(board.row_pitch >= 0.25 && board.row_pitch <= 4)) {
    throw UsageError("a square's sides may differ by a factor of 4 at most");
  }
  if (fewer == more && board.row_pitch != 1) {
    throw UsageError(
        "a board with oblong squares needs more rows than columns, or fewer, to show which way round it is");
  }
}

Board read_kalibr_target(const std::filesystem::path& path) {
  return naming_errors(path.string(), [&] {
    Field target;
    parse_yaml(decode_text(read_bytes(path, 1)), target);
    const Board board = board_of_target(target);
    check_board(board);
    return board;
  });
}

cv::Point2f tag_place(const Board& board, int id) {
  const auto [row, column] = std::div(id, board.count.width);
  return cv::Point2f(column, board.count.height - 1 - row) * (1 + board.tag_gap);
}

// OpenCV's dictionary has them upside down.
cv::Mat tag_image(int id) {
  cv::Mat tag;
  cv::rotate(marker_image(cv::aruco::DICT_APRILTAG_36h11, id), tag, cv::ROTATE_180);
  cv::copyMakeBorder(tag, tag, 1, 1, 1, 1, cv::BORDER_CONSTANT, 0);
  return tag;
}

std::vector<cv::Point3f> board_points(const Board& board) {
  const bool is_staggered = board.pattern == BoardPattern::asymmetric_circles;
  std::vector<cv::Point3f> all;
  for (int y = 0; y < board.count.height; ++y) {
    for (int x = 0; x < board.count.width; ++x)
      all.emplace_back(is_staggered ? 2 * x + y % 2 : x, y * board.row_pitch, 0);
  }
  return all;
}

std::vector<Pose> alike_turns(const Board& board) {
  std::vector<Pose> turns{{}};
  const bool is_staggered = board.pattern == BoardPattern::asymmetric_circles;
  if (board.has_markers() || (is_staggered && board.count.height % 2 != 0)) return turns;
  const cv::Point3f last = board_points(board).back();
  const Vec3 middle{last.x / 2, last.y / 2, 0};
  const int step = !is_staggered && board.count.width == board.count.height ? 1 : 2;
  for (int quarters = step; quarters < 4; quarters += step) {
    const Mat3 rotation = rotation_about({0, 0, radians(90 * quarters)});
    turns.push_back({rotation, middle - rotation * middle});
  }
  return turns;
}

}  // namespace undistort
