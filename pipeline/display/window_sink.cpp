#include "pipeline/display/window_sink.h"

#include <spdlog/fmt/chrono.h>

#include <cctype>
#include <cmath>
#include <ctime>

#include "config/log.h"
#include "pipeline/ffmpeg/pixel_formats.h"
#include "pipeline/still_file.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr double zoom_step_degrees = 5;
constexpr const char* key_help = "b before/after, g grid, + - 0 field of view, s snapshot, q quit";

std::filesystem::path unused_snapshot_name() {
  const std::string stem = fmt::format("snapshot-{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)));
  std::filesystem::path name = stem + ".png";
  for (int number = 2; std::filesystem::exists(name); ++number) name = fmt::format("{}-{}.png", stem, number);
  return name;
}

}  // namespace

WindowSink::WindowSink(const std::filesystem::path& source, GeometrySettings geometry, std::function<void()> quit)
    : geometry_(std::move(geometry)),
      quit_(std::move(quit)),
      window_(fmt::format("undistort {}  |  {}", source.string(), key_help)) {
  format_ = {AV_PIX_FMT_YUV420P, AVCOL_RANGE_MPEG, AVCOL_SPC_SMPTE170M};
}

Corrected WindowSink::correct(const Shot& shot) {
  source_ = clone_frame(*shot.source);
  if (std::exchange(given_, shot.optics) != shot.optics && zoomed_) set_field_of_view(field_of_view_);
  return zoomed_ ? zoomed_->correct(*source_, format_) : shot.corrected(format_);
}

void WindowSink::write(const Shot& /*shot*/, Picture picture) {
  show(*picture.frame);
  idle();
}

// A key shows its effect at once, also while the source stalls.
void WindowSink::idle() {
  if (obey_keys()) show(*optics().correct(*source_, format_).frame);
}

void WindowSink::show(const AVFrame& corrected) {
  FramePtr before;
  if (is_split_) {
    if (!unchanging_ || unchanging_->output_size() != size_of(*source_))
      unchanging_ = given_->unchanging(size_of(*source_));
    before = unchanging_->correct(*source_, format_).frame;
  }
  window_.show({&corrected, before.get(), given_->orientation(), has_grid_});
}

// Returns whether the scene has changed.
bool WindowSink::obey_keys() {
  const std::string keys = window_.take_keys();
  if (!source_) return false;
  for (const unsigned char typed : keys) {
    const int key = std::tolower(typed);
    if (key == DesktopWindow::close_key) quit_();
    if (key == 'b') is_split_ = !is_split_;
    if (key == 'g') has_grid_ = !has_grid_;
    if (key == 's') save_snapshot();
    if (key == '0') set_field_of_view(std::nullopt);
    if (key != '+' && key != '=' && key != '-') continue;
    if (const std::optional<double> degrees = optics().correction().field_of_view) {
      set_field_of_view(std::round(*degrees) + (key == '-' ? -zoom_step_degrees : zoom_step_degrees));
    } else {
      logger().warn("window: a stored map has no field of view to change");
    }
  }
  return !keys.empty();
}

void WindowSink::set_field_of_view(std::optional<double> degrees) {
  GeometrySettings geometry = geometry_;
  geometry.view.fov = degrees;
  try {
    zoomed_ = degrees ? given_->with(Corrector(geometry)) : nullptr;
    field_of_view_ = degrees;
    if (degrees) logger().info("window: shows --fov {:g}", *degrees);
  } catch (const UsageError& refusal) {
    logger().warn("window: {}", refusal.what());
  }
}

void WindowSink::save_snapshot() const {
  const AVPixelFormat source = pixel_format_of(*source_);
  const bool is_gray = color_model(source) == ColorModel::gray;
  const AVPixelFormat pixels = sample_depth(source) > 8 ? (is_gray ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_RGB48)
                                                        : (is_gray ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_RGB24);
  const FramePtr picture = optics().correct(*source_, picture_format(*source_, pixels, ColorRules::still)).frame;
  try {
    const std::filesystem::path name = unused_snapshot_name();
    write_still(name, view_of(*picture), false);
    logger().info("window: saved {}", name.string());
  } catch (const std::exception& failure) {
    logger().error("{}", failure.what());
  }
}

}  // namespace undistort
