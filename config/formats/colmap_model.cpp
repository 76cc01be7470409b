#include "config/formats/colmap_model.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <charconv>

#include "config/document/text.h"
#include "config/formats/colmap_bytes.h"
#include "config/naming_errors.h"

namespace undistort {
namespace {

constexpr std::size_t pose_numbers = 7;
constexpr std::size_t binary_point2d_bytes = 24;
constexpr std::size_t binary_point3d_head_bytes = 43;  // Its id, place, colour and error.

template <class Number>
Number take_colmap_word(std::string_view& line, const char* what) {
  const std::string_view word = take_piece(line);
  Number value{};
  const std::from_chars_result result = std::from_chars(word.data(), word.data() + word.size(), value);
  if (result.ec != std::errc{} || result.ptr != word.data() + word.size()) {
    throw UsageError(fmt::format("expected {}, found '{}'", what, printable(word)));
  }
  return value;
}

// Empty lines count, since an image without points has one.
std::string_view take_colmap_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return without_blanks(line);
}

std::string_view taken_from(std::string_view whole, std::string_view rest) {
  return whole.substr(0, whole.size() - rest.size());
}

std::uint32_t colmap_camera_id(const CameraRecord& camera) {
  std::string_view name = camera.name;
  return take_colmap_word<std::uint32_t>(name, "a camera's id");
}

}  // namespace

ColmapReconstruction::ColmapReconstruction(CalibrationText cameras, CalibrationText images, bool is_binary)
    : is_binary_(is_binary), calibration_(parse_calibration({cameras})) {
  naming_errors(cameras.name, [&] {
    if (calibration_.format != "COLMAP") throw UsageError("is not a COLMAP file");
    camera_bytes_ = is_binary ? std::move(cameras.bytes) : decode_text(std::move(cameras.bytes));
    for (const CameraRecord& camera : calibration_.cameras) {
      if (!camera_with_id_.emplace(colmap_camera_id(camera), camera_with_id_.size()).second) {
        throw UsageError("has two cameras with the id " + camera.name);
      }
    }
  });
  naming_errors(images.name, [&] {
    image_bytes_ = is_binary ? std::move(images.bytes) : without_byte_order_mark(std::move(images.bytes));
    is_binary ? read_binary_images() : read_text_images();
    if (images_.empty()) throw UsageError("lists no images");
  });
}

void ColmapReconstruction::add_image(Image image, std::uint32_t camera_id) {
  const auto camera = camera_with_id_.find(camera_id);
  if (camera == camera_with_id_.end()) {
    throw UsageError(fmt::format("image {} has the camera {}, which the model lacks", image.id, camera_id));
  }
  if (image.name.empty()) throw UsageError(fmt::format("image {} has no name", image.id));
  image.camera = camera->second;
  images_.push_back(std::move(image));
}

void ColmapReconstruction::read_text_images() {
  if (image_bytes_.find('\n') == std::string::npos) std::ranges::replace(image_bytes_, '\r', '\n');
  std::string_view text = image_bytes_;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_colmap_line(text);
    if (line.empty() || line.starts_with('#')) continue;
    naming_errors(fmt::format("line {}", number++), [&] {
      std::string_view rest = line;
      const auto id = take_colmap_word<std::uint32_t>(rest, "an image's id");
      for (std::size_t i = 0; i < pose_numbers; ++i) take_colmap_word<double>(rest, "a number of the pose");
      const auto camera = take_colmap_word<std::uint32_t>(rest, "a camera's id");
      const std::string_view points = take_colmap_line(text);
      // Otherwise every second image would pass for the points of the one before.
      std::string_view last = points.substr(points.find_last_of(" \t") + 1);
      if (!points.empty()) take_colmap_word<std::int64_t>(last, "the next line to hold 2D points or nothing");
      add_image({.name = std::string(without_blanks(rest)), .id = id, .head = taken_from(line, rest), .points = points},
                camera);
    });
  }
}

void ColmapReconstruction::read_binary_images() {
  std::string_view bytes = image_bytes_;
  for (auto left = take_colmap_number<std::uint64_t>(bytes); left > 0; --left) {
    const std::string_view start = bytes;
    Image image{.id = take_colmap_number<std::uint32_t>(bytes)};
    take_colmap_items(bytes, pose_numbers, sizeof(double));
    const auto camera = take_colmap_number<std::uint32_t>(bytes);
    image.head = taken_from(start, bytes);
    image.name = take_colmap_items(bytes, bytes.find('\0'));
    bytes.remove_prefix(1);
    const auto count = take_colmap_number<std::uint64_t>(bytes);
    image.points = take_colmap_items(bytes, count, binary_point2d_bytes);
    add_image(std::move(image), camera);
  }
}

std::vector<ColmapReconstruction::Point> ColmapReconstruction::points_of(const Image& image) const {
  return naming_errors(fmt::format("the 2D points of image {}", image.id), [&] {
    std::vector<Point> points;
    for (std::string_view rest = image.points; !rest.empty();) {
      if (is_binary_) {
        points.push_back({{take_colmap_number<double>(rest), take_colmap_number<double>(rest)},
                          take_colmap_number<std::int64_t>(rest)});
      } else {
        points.push_back({{take_colmap_word<double>(rest, "x"), take_colmap_word<double>(rest, "y")},
                          take_colmap_word<std::int64_t>(rest, "a 3D point's id")});
      }
    }
    return points;
  });
}

std::string ColmapReconstruction::cameras_file(const PinholeViews& views) const {
  constexpr std::uint32_t pinhole_model = 1;
  std::string_view rest = camera_bytes_;
  const auto lines = is_binary_ ? std::vector<std::string_view>() : content_lines(rest, "#");
  std::string file(is_binary_ ? take_colmap_items(rest, sizeof(std::uint64_t))
                              : "# CAMERA_ID MODEL WIDTH HEIGHT PARAMS[]\n");
  for (std::size_t i = 0; i < views.size(); ++i) {
    const std::string_view start = rest;
    if (is_binary_) take_colmap_camera(rest);
    const std::optional<PinholeView>& view = views[i];
    if (!view) {
      file += is_binary_ ? std::string(taken_from(start, rest)) : fmt::format("{}\n", lines[i]);
      continue;
    }
    const std::uint32_t id = colmap_camera_id(calibration_.cameras[i]);
    const std::uint64_t width = view->size().width;
    const std::uint64_t height = view->size().height;
    const Vec2 focal = view->focal_length();
    const Vec2 center = view->principal_point();
    if (is_binary_) {
      append_colmap_numbers(file, id, pinhole_model, width, height, focal.x, focal.y, center.x, center.y);
    } else {
      file += fmt::format("{} PINHOLE {} {} {} {} {} {}\n", id, width, height, focal.x, focal.y, center.x, center.y);
    }
  }
  return file;
}

std::string ColmapReconstruction::images_file(const PinholeViews& views) const {
  std::string file = is_binary_ ? "" : "# IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME\n# (X Y POINT3D_ID)...\n";
  if (is_binary_) append_colmap_numbers(file, std::uint64_t{images_.size()});
  for (const Image& image : images_) {
    const std::vector<Point> points = points_of(image);
    const std::optional<PinholeView>& view = views[image.camera];
    file.append(image.head).append(is_binary_ ? image.name + '\0' : ' ' + image.name + '\n');
    if (is_binary_) append_colmap_numbers(file, std::uint64_t{points.size()});
    for (Point point : points) {
      if (view) point.place = view->moved(point.place);
      if (!is_finite(point.place)) point = {{-1, -1}};
      if (is_binary_) {
        append_colmap_numbers(file, point.place.x, point.place.y, point.point3d);
      } else {
        fmt::format_to(std::back_inserter(file), "{} {} {} ", point.place.x, point.place.y, point.point3d);
      }
    }
    if (!is_binary_) file.replace(file.size() - (points.empty() ? 0 : 1), 1, "\n");
  }
  return file;
}

std::set<ColmapReconstruction::Observation> ColmapReconstruction::lost_observations(const PinholeViews& views) const {
  std::set<Observation> lost;
  for (const Image& image : images_) {
    const std::vector<Point> points = points_of(image);
    const std::optional<PinholeView>& view = views[image.camera];
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (points[i].point3d < 0) continue;
      if (!is_finite(view ? view->moved(points[i].place) : points[i].place)) lost.emplace(image.id, i);
    }
  }
  return lost;
}

// In both forms, a point that loses all its observations goes too.
std::string ColmapReconstruction::text_points_without(std::string_view file, const std::set<Observation>& lost) {
  constexpr int head_words = 8;
  std::string result = "# POINT3D_ID X Y Z R G B ERROR (IMAGE_ID POINT2D_IDX)...\n";
  while (!file.empty()) {
    const std::string_view line = take_colmap_line(file);
    if (line.empty() || line.starts_with('#')) continue;
    std::string_view rest = line;
    for (int i = 0; i < head_words; ++i) take_piece(rest);
    const std::string_view head = taken_from(line, rest);
    std::string track;
    while (!rest.empty()) {
      const Observation seen{take_colmap_word<std::uint32_t>(rest, "an image's id"),
                             take_colmap_word<std::uint32_t>(rest, "a 2D point's index")};
      if (!lost.contains(seen)) track += fmt::format(" {} {}", seen.first, seen.second);
    }
    if (!track.empty() || head == line) result.append(head).append(track) += '\n';
  }
  return result;
}

std::string ColmapReconstruction::binary_points_without(std::string_view file, const std::set<Observation>& lost) {
  std::string result(sizeof(std::uint64_t), '\0');
  std::uint64_t count = 0;
  for (auto left = take_colmap_number<std::uint64_t>(file); left > 0; --left) {
    const std::string_view head = take_colmap_items(file, binary_point3d_head_bytes);
    const auto length = take_colmap_number<std::uint64_t>(file);
    std::string track;
    for (std::uint64_t i = 0; i < length; ++i) {
      const Observation seen{take_colmap_number<std::uint32_t>(file), take_colmap_number<std::uint32_t>(file)};
      if (!lost.contains(seen)) append_colmap_numbers(track, seen.first, seen.second);
    }
    if (track.empty() && length > 0) continue;
    ++count;
    append_colmap_numbers(result.append(head), std::uint64_t{track.size() / sizeof(Observation)});
    result += track;
  }
  std::memcpy(result.data(), &count, sizeof count);
  return result;
}

std::string ColmapReconstruction::points_file(std::string original, const PinholeViews& views) const {
  if (!is_binary_) original = without_byte_order_mark(std::move(original));
  const std::set<Observation> lost = lost_observations(views);
  if (lost.empty()) return original;
  return is_binary_ ? binary_points_without(original, lost) : text_points_without(original, lost);
}

}  // namespace undistort
