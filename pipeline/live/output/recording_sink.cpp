#include "pipeline/live/output/recording_sink.h"

#include <algorithm>
#include <cmath>

#include "config/log.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/compat.h"
#include "warp/error.h"

namespace undistort {
namespace {

constexpr std::int64_t longest_sound_lag = AV_TIME_BASE;

const AVOutputFormat& recording_container(const std::filesystem::path& path) {
  const AVOutputFormat* format = av_guess_format(nullptr, stand_in_name(path).c_str(), nullptr);
  if (format == nullptr) throw UsageError(path.string() + ": its extension names no type of video; try .mkv or .mp4");
  check_live_container(*format, path);
  return *format;
}

std::optional<NamePattern> recording_pattern(std::filesystem::path path, bool has_segments) {
  std::optional<NamePattern> pattern = NamePattern::parse(path);
  const std::string name = path.filename();
  if ((pattern || has_segments) && (name.find("%Y") != name.npos || name.find("%H") != name.npos)) {
    throw UsageError(path.string() +
                     ": a name takes a number such as %04d, but no date; each file has its time as creation_time");
  }
  if (pattern || !has_segments) return pattern;
  pattern = NamePattern::parse(path.replace_filename(path.stem().string() + "-%04d" + path.extension().string()));
  if (!pattern) throw UsageError(path.string() + ": has more than one place for a number");
  return pattern;
}

// Those that a recording of this name has gained through new calibrations.
std::vector<std::filesystem::path> later_camera_files(const std::filesystem::path& recording) {
  const std::string prefix = recording.filename().string() + ".from-frame-";
  std::vector<std::filesystem::path> found;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(recording.parent_path() / ".", ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && name.ends_with(".camera.yaml")) found.push_back(entry.path());
  }
  return found;
}

bool has_same_cameras(const Correction& a, const Correction& b) {
  return std::ranges::equal(a.camera_files, b.camera_files, {}, &CameraFile::text, &CameraFile::text);
}

}  // namespace

// One file, with the camera files that describe it.
class RecordingSink::Segment {
 public:
  Segment(const OutputSetup& setup, std::filesystem::path path, const AVOutputFormat& container, const Shot& first)
      : rules_(setup.rules), path_(std::move(path)), writer_(setup, path_, container, Delivery::recording, first) {
    OutputFile file(path_, rules_);
    bytes_.emplace(file.working_path(), path_, ByteStream::Direction::write, std::stop_token());
    av_dict_set(&writer_.video().muxer().metadata, "creation_time", "now", 0);
    writer_.video().start(bytes_->context());
    bytes_->finish_writing();  // So that a full disk gets no empty file.
    file.commit();
    for (const std::filesystem::path& older : later_camera_files(path_)) {
      rules_.check(older);
      std::filesystem::remove(older);
    }
  }

  const LiveWriter& writer() const { return writer_; }

  void write(const Shot* shot, Picture picture) {
    if (shot != nullptr && shot->optics != described_.lock()) describe_camera(shot->optics);
    if (shot != nullptr) ++frames_;
    writer_.write(std::move(picture));
  }

  void finish() {
    writer_.video().finish();
    bytes_->finish_writing();
  }

 private:
  void describe_camera(const std::shared_ptr<Optics>& optics) {
    described_ = optics;
    if (frames_ > 0 && has_same_cameras(cameras_, optics->correction())) return;
    cameras_.camera_files = optics->correction().camera_files;
    const std::string stem = frames_ == 0 ? path_.string() : fmt::format("{}.from-frame-{}", path_.string(), frames_);
    for (const CameraFile& camera : cameras_.camera_files) {
      OutputFile file(stem + camera.suffix, rules_);
      file.write(camera.text);
      file.commit();
    }
  }

  const OutputRules& rules_;
  const std::filesystem::path path_;
  std::optional<ByteStream> bytes_;
  LiveWriter writer_;
  std::weak_ptr<Optics> described_;
  Correction cameras_;
  std::int64_t frames_ = 0;
};

RecordingSink::RecordingSink(const OutputSetup& setup)
    : setup_(setup),
      container_(recording_container(setup.address.path())),
      pattern_(recording_pattern(setup.address.path(), setup.settings.segment.has_value())) {
  if (pattern_) {
    std::error_code reported_below;
    if (!pattern_->folder().empty()) std::filesystem::create_directories(pattern_->folder(), reported_below);
    // A restart goes on after what is there, even if the oldest files have been removed.
    const std::vector<std::int64_t> taken = pattern_->existing_numbers();
    if (!taken.empty()) number_ = taken.back();
  }
  // Now, rather than after the wait for a first frame.
  const OutputFile trial(pattern_ ? pattern_->path_of(number_ + 1) : setup.address.path(), setup.rules);
}

RecordingSink::~RecordingSink() = default;

LiveSink::Traits RecordingSink::traits() const {
  return {.is_recording = true,
          .can_reopen = pattern_.has_value(),
          .takes_sound = container_.audio_codec != AV_CODEC_ID_NONE};
}

std::filesystem::path RecordingSink::next_path() {
  if (!pattern_) return setup_.address.path();
  std::error_code ignored;
  while (std::filesystem::exists(pattern_->path_of(number_ + 1), ignored)) ++number_;
  return pattern_->path_of(number_ + 1);
}

void RecordingSink::prepare(const Shot& first) {
  const std::filesystem::path path = next_path();
  for (const CameraFile& camera : first.optics->correction().camera_files) {
    setup_.rules.check(path.string() + camera.suffix);
  }
  for (const std::filesystem::path& older : later_camera_files(path)) setup_.rules.check(older);
  format_ = LiveWriter::rehearse(setup_, path, container_, Delivery::recording, first);
}

void RecordingSink::open(const Shot& next) {
  const std::optional<double> seconds = setup_.settings.segment;
  const std::int64_t time = next.source->pts + frame_duration(*next.source) / 2;
  if (current_ && (!seconds || time < roll_over_at_)) return;
  if (previous_) std::exchange(previous_, nullptr)->finish();
  if (seconds) {
    // Counting on from the last boundary keeps rounding to frames from adding up.
    const std::int64_t length = std::llround(*seconds * AV_TIME_BASE);
    const bool is_on_beat = current_ && time - roll_over_at_ < length / 2;
    roll_over_at_ = (is_on_beat ? roll_over_at_ : next.source->pts) + length;
  }
  previous_ = std::move(current_);
  const std::filesystem::path path = next_path();
  current_ = std::make_unique<Segment>(setup_, path, container_, next);
  format_ = current_->writer().format();
  ++number_;
  if (pattern_) logger().info("recording to {}", path.string());
}

void RecordingSink::hand_back_late_sound(Picture& picture) {
  const std::int64_t boundary = current_->writer().origin().value_or(picture.frame ? picture.frame->pts : INT64_MAX);
  Picture late;
  for (PacketPtr& packet : std::exchange(picture.packets, {})) {
    (packet->pts < boundary ? late : picture).packets.push_back(std::move(packet));
  }
  previous_->write(nullptr, std::move(late));
  const bool has_sound = setup_.source.container->nb_streams > 1;
  if (!has_sound || (picture.frame && picture.frame->pts - boundary > longest_sound_lag)) {
    std::exchange(previous_, nullptr)->finish();
  }
}

void RecordingSink::write(const Shot& shot, Picture picture) {
  if (previous_) hand_back_late_sound(picture);
  current_->write(&shot, std::move(picture));
}

void RecordingSink::write_sound(Picture sound) {
  if (previous_) hand_back_late_sound(sound);
  current_->write(nullptr, std::move(sound));
}

void RecordingSink::finish() {
  if (previous_) previous_->finish();
  current_->finish();
}

void RecordingSink::abandon() noexcept {
  for (std::unique_ptr<Segment>* segment : {&previous_, &current_}) {
    try {
      if (*segment) (*segment)->finish();
    } catch (const std::exception& failure) {
      logger().debug("{}", failure.what());  // It plays without its ending.
    }
    segment->reset();
  }
}

}  // namespace undistort
