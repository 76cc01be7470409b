#include "pipeline/calibrate/capture/stored_inputs.h"

#include <spdlog/fmt/fmt.h>

#include <cstring>

#include "pipeline/calibrate/capture/cpu_start.h"
#include "pipeline/calibrate/capture/gray.h"
#include "pipeline/capture/media_kind.h"
#include "pipeline/capture/source.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "warp/error.h"

namespace undistort {
namespace {

using Paths = std::vector<std::filesystem::path>;

Paths files_of(const std::filesystem::path& input) {
  if (is_standard_stream(input)) return {input};
  Paths files;
  if (std::filesystem::is_directory(input)) {
    for (const auto& entry : std::filesystem::directory_iterator(input)) {
      if (!entry.is_regular_file() || entry.path().filename().string().starts_with('.')) continue;
      const MediaKind kind = media_kind_of_name(entry.path());
      if (kind != MediaKind::other && kind != MediaKind::video) files.push_back(entry.path());
    }
    std::ranges::sort(files, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  } else {
    files = source_files(input);
  }
  if (files.empty()) throw UsageError(input.string() + ": has no JPEG, PNG or other stills that can be read");
  if (!std::filesystem::exists(files[0])) throw Error(input.string() + ": there is no such file");
  return files;
}

// An input's frames, one after another.
class Reel {
 public:
  Reel(const std::filesystem::path& path, const CalibrateSettings& settings, const std::stop_token& stop)
      : settings_{{.decoder = DecoderChoice::software, .rate = settings.live.rate}},
        source_(open_source({path, settings_, ring_, backend_, false, stop})),
        frame_(std::move(read_first_frame(*source_, {}).back().frame)),
        first_time_(frame_->pts) {}

  const SourceInfo& info() const { return source_->info(); }
  std::vector<std::string> damage() const { return source_->damage().lines(info().name); }
  bool has_ended() const { return !frame_; }
  const AVFrame& frame() const { return *frame_; }
  double seconds() const { return (frame_->pts - first_time_) * av_q2d(info().time_base); }
  std::string frame_name() const {
    return info().kind == SourceKind::still ? info().name.string()
                                            : fmt::format("{} at {:.2f} s", info().name.string(), seconds());
  }

  void advance() {
    for (frame_.reset(); !frame_;) {
      std::optional<Picture> picture = source_->read();
      if (!picture) return;
      frame_ = std::move(picture->frame);
    }
  }

 private:
  const FileSettings settings_;
  BackendStart backend_ = quiet_cpu_start();
  const FrameRing ring_;
  const std::unique_ptr<Source> source_;
  FramePtr frame_;
  const std::int64_t first_time_;
};

// Frames in which one is searched: a third of a second, but fewer in a short clip and more in a very long one.
std::int64_t stretch_frames(const SourceInfo& info) {
  constexpr std::int64_t fewest_searched = 60;
  constexpr std::int64_t most_searched = 600;
  const std::int64_t third = std::max(1L, std::lround(av_q2d(info.frame_rate) / 3));
  if (info.expected_frames == 0) return third;
  return std::max({std::min(third, info.expected_frames / fewest_searched), info.expected_frames / most_searched, 1L});
}

// Moves on until the reels show the same moment. False at the end of either.
bool align(std::deque<Reel>& reels) {
  Reel& left = reels.front();
  Reel& right = reels.back();
  const double half_frame = 0.5 / std::max(av_q2d(left.info().frame_rate), av_q2d(right.info().frame_rate));
  while (!left.has_ended() && !right.has_ended()) {
    const double lead = left.seconds() - right.seconds();
    if (std::abs(lead) <= half_frame) return true;
    (lead < 0 ? left : right).advance();
  }
  return false;
}

void survey_reels(std::deque<Reel>& reels, Survey& survey, const std::function<void(Progress)>& on_frame) {
  const SourceInfo& info = reels[0].info();
  const std::int64_t stretch = stretch_frames(info);
  std::vector<NamedPicture> sharpest;
  double best = -1;
  for (std::int64_t frames = 1; align(reels); ++frames) {
    std::vector<NamedPicture> pictures;
    double sharpness = 1;
    for (const Reel& reel : reels) {
      pictures.push_back({reel.info().name.string(), reel.frame_name(), gray_of(reel.frame())});
      sharpness *= sharpness_of(pictures.back().gray);
    }
    if (sharpness > best) {
      best = sharpness;
      sharpest = std::move(pictures);
    }
    for (Reel& reel : reels) reel.advance();
    if (frames % stretch == 0 || !align(reels)) {
      survey.add(sharpest, info.kind == SourceKind::still);
      best = -1;
    }
    on_frame({frames, info.expected_frames});
  }
}

}  // namespace

std::vector<Take> list_takes(const CalibrateSettings& settings) {
  const std::size_t count = settings.inputs.size();
  const std::size_t cameras = settings.stereo && count > 1 ? 2 : 1;
  if (count % cameras != 0)
    throw UsageError("--stereo takes the left camera's inputs, and then as many of the right one's");
  std::vector<Paths> files(cameras);
  for (std::size_t i = 0; i < count; ++i) {
    std::ranges::move(files_of(settings.inputs[i]), std::back_inserter(files[i * cameras / count]));
  }
  if (files.front().size() != files.back().size()) {
    throw UsageError(fmt::format("--stereo pairs files in order, but the left camera has {} and the right one {}",
                                 files.front().size(), files.back().size()));
  }
  std::vector<Take> takes(files[0].size());
  for (const Paths& own : files) {
    for (std::size_t i = 0; i < own.size(); ++i) takes[i].push_back(own[i]);
  }
  return takes;
}

std::vector<std::string> survey_takes(const std::vector<Take>& takes, const CalibrateSettings& settings,
                                      const CalibrateControl& control, Survey& survey) {
  std::vector<std::string> damage;
  const auto tell = [&](Progress progress) {
    if (control.stop.stop_requested()) throw Error("interrupted");
    if (control.on_progress) control.on_progress(progress);
  };
  for (std::int64_t i = 0; i < std::ssize(takes); ++i) {
    tell({i, std::ssize(takes)});
    std::deque<Reel> reels;
    try {
      for (const std::filesystem::path& input : takes[i]) reels.emplace_back(input, settings, control.stop);
    } catch (const Error& failure) {
      if (takes.size() == 1) throw;
      damage.emplace_back(failure.what());
      continue;
    }
    survey_reels(reels, survey, [&](Progress within) {
      tell(takes.size() == 1 ? within : Progress{i, std::ssize(takes)});
    });
    for (const Reel& reel : reels) std::ranges::move(reel.damage(), std::back_inserter(damage));
  }
  return damage;
}

}  // namespace undistort
