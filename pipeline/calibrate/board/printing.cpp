#include "pipeline/calibrate/board/printing.h"

#include "config/document/text.h"
#include "config/log.h"
#include "pipeline/calibrate/board/charuco.h"
#include "pipeline/calibrate/board/layout.h"
#include "pipeline/output_file.h"
#include "pipeline/still_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr double points_per_metre = 72 / 0.0254;
// Metres. The room is what both A4 and US Letter have inside their margins.
constexpr Vec2 a4_page{0.297, 0.210};
constexpr Vec2 page_room{0.252, 0.182};

// What is black, in squares from the top left.
struct BoardDrawing {
  Vec2 size;
  std::vector<cv::Rect2d> boxes{};
  std::vector<cv::Point2d> circles{};
  double radius = 0;

  void add_marker(const cv::Mat_<std::uint8_t>& cells, cv::Point2d place, double cell) {
    for (int y = 0; y < cells.rows; ++y) {
      const std::uint8_t* row = cells[y];
      const std::uint8_t* end = row + cells.cols;
      for (const auto* run = std::find(row, end, 0); run != end; run = std::find(run, end, 0)) {
        const auto* start = std::exchange(run, std::find(run, end, 255));
        boxes.emplace_back(place.x + (start - row) * cell, place.y + y * cell, (run - start) * cell, cell);
      }
    }
  }
};

BoardDrawing chessboard_drawing(const Board& board) {
  const MarkerLayout layout{{board.count.width + 1, board.count.height + 1}};
  BoardDrawing drawing{{1.0 * layout.squares.width, layout.squares.height * board.row_pitch}};
  for (int y = 0; y < layout.squares.height; ++y) {
    for (int x = y % 2; x < layout.squares.width; x += 2)
      drawing.boxes.emplace_back(x, y * board.row_pitch, 1, board.row_pitch);
  }
  if (!board.has_markers()) return drawing;
  int id = 0;
  for (const cv::Point2d place : layout.places())
    drawing.add_marker(marker_image(cv::aruco::DICT_4X4_1000, id++), place + cv::Point2d(0.2, 0.2), 0.1);
  return drawing;
}

BoardDrawing aprilgrid_drawing(const Board& board) {
  const auto [across, down] = board.count;
  const double gap = board.tag_gap;
  BoardDrawing drawing{{across * (1 + gap) + gap, down * (1 + gap) + gap}};
  for (int y = 0; y <= down; ++y) {
    for (int x = 0; x <= across; ++x) drawing.boxes.emplace_back(x * (1 + gap), y * (1 + gap), gap, gap);
  }
  for (int id = 0; id < across * down; ++id)
    drawing.add_marker(tag_image(id), cv::Point2d(tag_place(board, id)) + cv::Point2d(gap, gap), 1.0 / tag_cells);
  return drawing;
}

BoardDrawing circles_drawing(const Board& board) {
  BoardDrawing drawing{.radius = board.pattern == BoardPattern::circles ? 0.25 : 0.35};
  for (const cv::Point3f point : board_points(board)) {
    drawing.circles.emplace_back(point.x + 0.5, point.y + 0.5);
    drawing.size = {std::max(drawing.size.x, point.x + 1.0), point.y + 1.0};
  }
  return drawing;
}

BoardDrawing drawing_of(const Board& board) {
  if (board.has_circles()) return circles_drawing(board);
  return board.pattern == BoardPattern::aprilgrid ? aprilgrid_drawing(board) : chessboard_drawing(board);
}

// How to tell `calibrate` of this print.
std::string board_options(const Board& board, double square) {
  if (board.row_pitch != 1 || board.tag_gap != Board().tag_gap)
    return fmt::format("--board TARGET.yaml --square {:g}", square);
  constexpr std::array<const char*, 5> flags{"", " --charuco", " --aprilgrid", " --circles", " --asymmetric-circles"};
  return fmt::format("--board {}{} --square {:g}", to_string(board.count), flags.at(static_cast<int>(board.pattern)),
                     square);
}

// One path, so that no seam shows between its rectangles.
std::string pdf_path(const BoardDrawing& drawing) {
  std::string path;
  for (const cv::Rect2d& box : drawing.boxes)
    path += fmt::format("{:.5f} {:.5f} {:.5f} {:.5f} re\n", box.x, box.y, box.width, box.height);
  // PDF has no circles. A cubic with handles of this length is within 0.03 % of a quarter of one.
  constexpr double handle = 0.5523;
  for (const cv::Point2d center : drawing.circles) {
    const auto at = [&](cv::Point2d offset) {
      return fmt::format("{:.5f} {:.5f} ", center.x + offset.x, center.y + offset.y);
    };
    cv::Point2d from(drawing.radius, 0);
    path += at(from) + "m\n";
    for (int quarter = 0; quarter < 4; ++quarter) {
      const cv::Point2d to(-from.y, from.x);
      path += at(from + to * handle) + at(to + from * handle) + at(to) + "c\n";
      from = to;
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
  const BoardDrawing drawing = drawing_of(board);
  const Vec2 squares = drawing.size;
  const auto oriented = [&](Vec2 sides) { return squares.x >= squares.y ? sides : Vec2{sides.y, sides.x}; };
  const Vec2 room = oriented(page_room);
  const double square =
      board.square.value_or(std::floor(1000 * std::min(room.x / squares.x, room.y / squares.y)) / 1000);
  const Vec2 sides = squares * square;
  const bool fits = sides.x <= room.x + 1e-9 && sides.y <= room.y + 1e-9;
  const Vec2 page = fits ? oriented(a4_page) : sides + Vec2{2, 2} * std::max(square, 0.015);
  if (std::max(page.x, page.y) > 5) throw UsageError("a PDF's page is at most 5 m long; give a smaller --square");

  const Vec2 margin = (page - sides) * (points_per_metre / 2);
  const std::string options = board_options(board, square);
  logger().info("the board's page is {:.0f} x {:.0f} mm; print it at full size, and calibrate with {}", 1000 * page.x,
                1000 * page.y, options);
  return pdf_page(page * points_per_metre,
                  fmt::format("q {0:.6f} 0 0 -{0:.6f} {1:.4f} {2:.4f} cm\n{3}Q\n"
                              "0.5 g BT /F 7 Tf {1:.2f} {4:.2f} Td (undistort calibrate {5}) Tj ET",
                              square * points_per_metre, margin.x, page.y * points_per_metre - margin.y,
                              pdf_path(drawing), margin.y - 22, options));
}

std::string board_png(const Board& board) {
  const Vec2 squares = drawing_of(board).size;
  // A marker's cells are tenths of a square, and must be whole pixels.
  const int pixels_per_square = 10 * static_cast<int>(240 / (std::max(squares.x, squares.y) + 2));
  return encode_still("board.png", view_of(board_picture(board, pixels_per_square)));
}

}  // namespace

cv::Mat board_picture(const Board& board, int pixels_per_square) {
  const BoardDrawing drawing = drawing_of(board);
  const auto pixel_at = [&](cv::Point2d place) { return cv::Point((place + cv::Point2d(1, 1)) * pixels_per_square); };
  cv::Mat picture(cv::Size(pixel_at({drawing.size.x + 1, drawing.size.y + 1})), CV_8U, cv::Scalar(255));
  for (const cv::Rect2d& box : drawing.boxes) picture(cv::Rect(pixel_at(box.tl()), pixel_at(box.br()))).setTo(0);
  for (const cv::Point2d center : drawing.circles)
    cv::circle(picture, pixel_at(center), cvRound(drawing.radius * pixels_per_square), 0, cv::FILLED);
  return picture;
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
