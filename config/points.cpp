#include "config/points.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <istream>
#include <ostream>

#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

// Some whole lines of input, and what they became.
struct LineBatch {
  std::string_view input;
  std::string output;
  std::string_view bad_line;  // The work stopped here.
};

// Seven decimals keep the 1e-6 px of the solution. Integers print several times faster than doubles do.
char* print_coordinate(char* out, double value) {
  constexpr int room = 32;
  if (!(std::abs(value) < 1e10)) return std::to_chars(out, out + room, value).ptr;
  constexpr long long unit = 10'000'000;
  const auto scaled = static_cast<long long>(std::abs(value) * unit + 0.5);  // NOLINT(bugprone-incorrect-roundings)
  if (value < 0 && scaled > 0) *out++ = '-';
  char* point = std::to_chars(out, out + room, scaled / unit).ptr;
  out = std::to_chars(point, point + room, unit + scaled % unit).ptr;
  *point = '.';
  return out;
}

void append_point(std::string& text, Vec2 point) {
  if (!is_finite(point)) {
    text += "nan nan\n";
    return;
  }
  std::array<char, 128> line;
  char* end = print_coordinate(line.data(), point.x);
  *end++ = ' ';
  end = print_coordinate(end, point.y);
  *end++ = '\n';
  text.append(line.data(), end);
}

// Two numbers, with blanks, a comma or a semicolon between them.
std::optional<Vec2> parse_point(std::string_view line) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '"'; };
  const char* at = line.data();
  const char* const end = at + line.size();
  Vec2 point;
  for (double* coordinate : {&point.x, &point.y}) {
    const char* const start = at;
    at = std::find_if_not(at, end, is_blank);
    if (coordinate == &point.y) {
      if (at != end && (*at == ',' || *at == ';')) at = std::find_if_not(at + 1, end, is_blank);
      if (at == start) return std::nullopt;
    }
    if (at != end && *at == '+') ++at;
    const std::from_chars_result number = std::from_chars(at, end, *coordinate);
    if (number.ec != std::errc{}) return std::nullopt;
    at = number.ptr;
  }
  at = std::find_if_not(at, end, is_blank);
  return at == end || *at == '#' ? std::optional(point) : std::nullopt;
}

void map_line_batch(const Eye& eye, LineBatch& batch) {
  batch.output.clear();
  std::vector<Vec2> points;
  const auto flush = [&] {
    eye.move_to_source(points);
    for (const Vec2 point : points) append_point(batch.output, point);
    points.clear();
  };
  for (std::string_view rest = batch.input; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (const std::optional<Vec2> point = parse_point(line)) {
      points.push_back(*point);
    } else if (split(line.substr(0, line.find('#'))).empty() || simplified(line) == "xy") {
      flush();
      batch.output.append(line) += '\n';
    } else {
      batch.bad_line = line;
      break;
    }
  }
  flush();
}

}  // namespace

void map_points(const Eye& eye, std::span<Vec2> points, ThreadPool& pool) {
  constexpr std::size_t share = 4096;
  pool.for_each(static_cast<int>((points.size() + share - 1) / share), [&](int task) {
    eye.move_to_source(points.subspan(task * share, std::min(share, points.size() - task * share)));
  });
}

void map_point_lines(const Eye& eye, std::istream& input, std::ostream& output, ThreadPool& pool) {
  constexpr std::size_t block_bytes = 1 << 20;
  std::vector<LineBatch> batches(4 * pool.thread_count());
  std::string text;
  std::size_t lines_done = 0;
  while (input) {
    const std::size_t carried = text.size();
    text.resize(block_bytes);
    text.resize(carried + input.read(&text[carried], static_cast<std::streamsize>(block_bytes - carried)).gcount());
    if (lines_done == 0 && text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
    // A block with no line end at all is one overlong line, which is refused.
    const std::size_t last_end = input ? text.rfind('\n') : std::string::npos;
    std::string_view rest =
        std::string_view(text).substr(0, last_end == std::string::npos ? text.size() : last_end + 1);
    const std::size_t taken = rest.size();
    for (LineBatch& batch : batches) {
      batch.input = rest.substr(0, std::min(rest.find('\n', taken / batches.size()), rest.size()) + 1);
      rest.remove_prefix(batch.input.size());
    }
    pool.for_each(static_cast<int>(batches.size()), [&](int i) { map_line_batch(eye, batches[i]); });

    for (const LineBatch& batch : batches) {
      if (!output.write(batch.output.data(), std::ssize(batch.output))) throw Error("cannot write the points");
      lines_done += std::count(batch.output.begin(), batch.output.end(), '\n');
      if (!batch.bad_line.empty()) {
        throw UsageError("line " + std::to_string(lines_done + 1) +
                         " of the points: expected two numbers, x and y, found '" + printable(batch.bad_line) + "'");
      }
    }
    text.erase(0, taken);
  }
  if (input.bad()) throw Error("cannot read the points");
}

}  // namespace undistort
