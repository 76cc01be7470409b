#include "pipeline/calibrate/board/printing.h"

#include "config/document/text.h"
#include "config/log.h"
#include "pipeline/calibrate/board/board_finder.h"
#include "pipeline/output_file.h"
#include "pipeline/still_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr double points_per_metre = 72 / 0.0254;
// Metres. The room is what both A4 and US Letter have inside their margins.
constexpr Vec2 a4_page{0.297, 0.210};
constexpr Vec2 page_room{0.252, 0.182};

std::string board_options(const Board& board, double square) {
  return fmt::format("--board {}{} --square {:g}", to_string(board.corners), board.has_markers ? " --charuco" : "",
                     square);
}

// One path, so that no seam shows between its rectangles.
std::string black_runs(const cv::Mat& pattern) {
  std::string path;
  for (int y = 0; y < pattern.rows; ++y) {
    const auto* row = pattern.ptr<std::uint8_t>(y);
    const auto* end = row + pattern.cols;
    for (const auto* run = std::find(row, end, 0); run != end; run = std::find(run, end, 0)) {
      const auto* start = std::exchange(run, std::find(run, end, 255));
      path += fmt::format("{} {} {} 1 re\n", start - row, y, run - start);
    }
  }
  return path + "f\n";
}

std::string pdf_page(Vec2 points, const std::string& drawing) {
  const std::array<std::string, 4> objects{
      "<</Type/Catalog/Pages 2 0 R/ViewerPreferences<</PrintScaling/None>>>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>",
      fmt::format("<</Type/Page/Parent 2 0 R/MediaBox[0 0 {:.2f} {:.2f}]/Contents 4 0 R"
                  "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
                  points.x, points.y),
      fmt::format("<</Length {}>>\nstream\n{}\nendstream", drawing.size(), drawing)};
  std::string file = "%PDF-1.6\n";
  std::string index = "xref\n0 5\n0000000000 65535 f \n";
  for (std::size_t i = 0; i < objects.size(); ++i) {
    index += fmt::format("{:010} 00000 n \n", file.size());
    file += fmt::format("{} 0 obj\n{}\nendobj\n", i + 1, objects[i]);
  }
  return fmt::format("{}{}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file, index, file.size());
}

std::string board_pdf(const Board& board) {
  const Vec2 squares{board.corners.width + 1.0, board.corners.height + 1.0};
  const auto oriented = [&](Vec2 sides) { return squares.x >= squares.y ? sides : Vec2{sides.y, sides.x}; };
  const Vec2 room = oriented(page_room);
  const double square =
      board.square.value_or(std::floor(1000 * std::min(room.x / squares.x, room.y / squares.y)) / 1000);
  const Vec2 sides = squares * square;
  const bool fits = sides.x <= room.x + 1e-9 && sides.y <= room.y + 1e-9;
  const Vec2 page = fits ? oriented(a4_page) : sides + Vec2{2, 2} * std::max(square, 0.015);
  if (std::max(page.x, page.y) > 5) throw UsageError("a PDF's page is at most 5 m long; give a smaller --square");

  const Vec2 margin = (page - sides) * (points_per_metre / 2);
  const double pixel = square * points_per_metre / pattern_pixels_per_square;
  const std::string options = board_options(board, square);
  logger().info("the board's page is {:.0f} x {:.0f} mm; print it at full size, and calibrate with {}", 1000 * page.x,
                1000 * page.y, options);
  return pdf_page(page * points_per_metre,
                  fmt::format("q {0:.6f} 0 0 -{0:.6f} {1:.4f} {2:.4f} cm\n{3}Q\n"
                              "0.5 g BT /F 7 Tf {1:.2f} {4:.2f} Td (undistort calibrate {5}) Tj ET",
                              pixel, margin.x, page.y * points_per_metre - margin.y, black_runs(board_pattern(board)),
                              margin.y - 22, options));
}

std::string board_png(const Board& board) {
  constexpr int margin = pattern_pixels_per_square;
  cv::Mat picture;
  cv::copyMakeBorder(board_pattern(board), picture, margin, margin, margin, margin, cv::BORDER_CONSTANT, 255);
  const int scale = 2400 / std::max(picture.cols, picture.rows);
  cv::resize(picture, picture, picture.size() * scale, 0, 0, cv::INTER_NEAREST);
  return encode_still("board.png", view_of(picture));
}

}  // namespace

cv::Mat board_pattern(const Board& board) {
  constexpr int side = pattern_pixels_per_square;
  const MarkerLayout layout{{board.corners.width + 1, board.corners.height + 1}};
  cv::Mat pattern = cv::Mat::zeros(to_cv(layout.squares) * side, CV_8U);
  int id = 0;
  for (const cv::Point place : layout.places()) {
    cv::Mat square = pattern(cv::Rect(place * side, cv::Size(side, side))).setTo(255);
    if (board.has_markers) marker_image(cv::aruco::DICT_4X4_1000, id++).copyTo(square(cv::Rect(2, 2, 6, 6)));
  }
  return pattern;
}

void print_board(const Board& board, const std::filesystem::path& output, bool overwrite) {
  check_board(board);
  const std::string type = simplified(output.extension().string());
  if (type != "pdf" && type != "png") throw UsageError(output.string() + ": a board's name ends in .pdf or .png");
  OutputFile file(output, OutputRules(overwrite));
  file.write(type == "pdf" ? board_pdf(board) : board_png(board));
  file.commit();
}

}  // namespace undistort
