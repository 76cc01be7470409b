#include "pipeline/live/output/recording_sink.h"

#include <algorithm>
#include <cmath>
#include <thread>

#include "config/log.h"
#include "pipeline/ffmpeg/byte_stream.h"
#include "pipeline/ffmpeg/compat.h"
#include "warp/error.h"
#include "warp/stopwatch.h"

namespace undistort {
namespace {

constexpr std::int64_t longest_sound_lag = AV_TIME_BASE;

const AVOutputFormat& recording_container(const std::filesystem::path& path) {
  const AVOutputFormat* format = av_guess_format(nullptr, stand_in_name(path).c_str(), nullptr);
  if (format == nullptr) throw UsageError(path.string() + ": its extension names no type of video; try .mkv or .mp4");
  check_live_container(*format, path);
  return *format;
}

NamePattern numbered_like(std::filesystem::path path) {
  const std::optional<NamePattern> pattern =
      NamePattern::parse(path.replace_filename(path.stem().string() + "-%04d" + path.extension().string()));
  if (!pattern) throw UsageError(path.string() + ": has more than one place for a number");
  return *pattern;
}

std::optional<NamePattern> recording_pattern(const std::filesystem::path& path, bool has_segments) {
  std::optional<NamePattern> pattern = NamePattern::parse(path);
  const std::string name = path.filename();
  if ((pattern || has_segments) && (name.find("%Y") != name.npos || name.find("%H") != name.npos)) {
    throw UsageError(path.string() +
                     ": a name takes a number such as %04d, but no date; each file has its time as creation_time");
  }
  if (pattern || !has_segments) return pattern;
  return numbered_like(path);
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

bool is_name_taken(const std::filesystem::path& path) {
  std::error_code missing;
  return std::filesystem::exists(std::filesystem::symlink_status(path, missing));
}

bool has_same_cameras(const Correction& a, const Correction& b) {
  return std::ranges::equal(a.camera_files, b.camera_files, {}, &CameraFile::text, &CameraFile::text);
}

}  // namespace

// One file, with the camera files that describe it.
class RecordingSink::Segment {
 public:
  // `file` may replace another if `overwrite`, and its camera files as `camera_rules` say.
  Segment(const OutputSetup& setup, std::filesystem::path path, bool overwrite, OutputRules camera_rules,
          const AVOutputFormat& container, DiskWork& disk, const Shot& first)
      : camera_rules_(std::move(camera_rules)),
        path_(std::move(path)),
        disk_(disk),
        file_(path_, setup.rules, disk),
        bytes_(file_.working_path(), path_, ByteStream::Direction::write, std::stop_token()),
        writer_(setup, path_, container, Delivery::recording, first) {
    av_dict_set(&writer_.video().muxer().metadata, "creation_time", "now", 0);
    writer_.video().start(bytes_.context());
    bytes_.finish_writing();  // So that a full disk gets no empty file.
    file_.take_name(overwrite);
    for (const std::filesystem::path& older : later_camera_files(path_)) {
      camera_rules_.check(older);
      std::filesystem::remove(older);
    }
  }

  const std::filesystem::path& path() const { return path_; }
  std::int64_t frames() const { return frames_; }
  RecordingFile& file() { return file_; }
  const LiveWriter& writer() const { return writer_; }

  void write(const Shot* shot, Picture picture) {
    if (shot != nullptr && shot->optics != described_.lock()) describe_camera(shot->optics);
    try {
      writer_.write(std::move(picture));
    } catch (const Error&) {
      file_.note_writing(steady_seconds());  // The part that fitted is ours too.
      throw;
    }
    file_.note_writing(steady_seconds());
    if (shot != nullptr) ++frames_;
  }

  void finish() {
    writer_.video().finish();
    bytes_.finish_writing();
  }

 private:
  void describe_camera(const std::shared_ptr<Optics>& optics) {
    described_ = optics;
    if (frames_ > 0 && has_same_cameras(cameras_, optics->correction())) return;
    cameras_.camera_files = optics->correction().camera_files;
    const std::string stem = frames_ == 0 ? path_.string() : fmt::format("{}.from-frame-{}", path_.string(), frames_);
    for (const CameraFile& camera : cameras_.camera_files) {
      const auto file = std::make_shared<OutputFile>(stem + camera.suffix, camera_rules_);
      file->write(camera.text);
      disk_.add([file] { file->commit(); });
    }
  }

  const OutputRules camera_rules_;
  const std::filesystem::path path_;
  DiskWork& disk_;
  RecordingFile file_;
  ByteStream bytes_;
  LiveWriter writer_;
  std::weak_ptr<Optics> described_;
  Correction cameras_;
  std::int64_t frames_ = 0;
};

RecordingSink::RecordingSink(const OutputSetup& setup)
    : setup_(setup),
      container_(recording_container(setup.address.path())),
      pattern_(recording_pattern(setup.address.path(), setup.settings.segment.has_value())),
      is_numbered_(pattern_.has_value()),
      folder_(std::filesystem::absolute(setup.address.path()).parent_path()) {
  if (pattern_) {
    make_synced_folders(pattern_->folder());
    // A restart goes on after what is there, even if the oldest files have been removed.
    const std::vector<std::int64_t> taken = pattern_->existing_numbers();
    if (!taken.empty()) number_ = taken.back();
  }
  // Now, rather than after the wait for a first frame.
  const OutputFile trial(pattern_ ? next_numbered_path() : setup.address.path(), setup.rules);
}

RecordingSink::~RecordingSink() = default;

LiveSink::Traits RecordingSink::traits() const {
  return {.is_recording = true,
          .can_reopen = is_numbered_,
          .takes_sound = container_.audio_codec != AV_CODEC_ID_NONE,
          .patience = 1};
}

bool RecordingSink::is_free(const std::filesystem::path& path) const {
  const auto has_camera_file = [&](const std::string& suffix) { return is_name_taken(path.string() + suffix); };
  return !is_name_taken(path) && std::ranges::none_of(camera_suffixes_, has_camera_file);
}

std::filesystem::path RecordingSink::next_numbered_path() {
  while (!is_free(pattern_->path_of(number_ + 1))) ++number_;
  return pattern_->path_of(number_ + 1);
}

void RecordingSink::prepare(const Shot& first) {
  const std::filesystem::path& path = setup_.address.path();
  for (const CameraFile& camera : first.optics->correction().camera_files) camera_suffixes_.push_back(camera.suffix);
  if (!pattern_) {
    setup_.rules.check(path);
    for (const std::string& suffix : camera_suffixes_) setup_.rules.check(path.string() + suffix);
    for (const std::filesystem::path& older : later_camera_files(path)) setup_.rules.check(older);
  }
  format_ =
      LiveWriter::rehearse(setup_, pattern_ ? next_numbered_path() : path, container_, Delivery::recording, first);
}

void RecordingSink::begin_file(const Shot& first) {
  std::filesystem::path path = setup_.address.path();
  const bool follows_loss = files_gone_ > 0;
  if (std::error_code removed; std::filesystem::current_path(removed).empty()) {
    path = folder_ / path.filename();
    if (pattern_) pattern_ = recording_pattern(path, true);
  }
  if (pattern_ || follows_loss) make_synced_folders(path.parent_path());
  // The camera files of a recording that was moved away are kept, unless ours says the same.
  const bool is_name_lost = follows_loss && (is_name_taken(path) || !later_camera_files(path).empty());
  if (!pattern_ && is_name_lost) pattern_ = numbered_like(path);

  while (!current_) {
    if (pattern_) path = next_numbered_path();
    const bool is_first_use = !pattern_ && !follows_loss;
    try {
      current_ = std::make_unique<Segment>(setup_, path, is_first_use && setup_.rules.overwrite(),
                                           pattern_ || is_first_use ? setup_.rules : OutputRules(true), container_,
                                           disk_, first);
    } catch (const Error&) {
      // Another run on the same pattern may have been quicker.
      if (!pattern_ || is_free(path)) throw;
    }
  }
  format_ = current_->writer().format();
  if (pattern_) ++number_;
  if (pattern_ || follows_loss) logger().info("recording to {}", path.string());
}

bool RecordingSink::close_if_gone() {
  using enum RecordingFile::Fate;
  const RecordingFile::Fate fate = current_ ? current_->file().fate() : in_place;
  if (fate == in_place) return false;
  const std::unique_ptr<Segment> gone = std::move(current_);
  const std::string event = fmt::format("{}: was {} while it was being recorded", gone->path().string(),
                                        fate == moved     ? "moved away"
                                        : fate == deleted ? "deleted"
                                                          : "replaced");
  logger().error("{}", event);
  if (files_gone_++ == 0) loss_.line = event;
  if (fate == moved) {
    gone->finish();
  } else {
    loss_.frames += gone->frames();
  }
  disk_.finish();  // The next file may get the same camera file.
  return true;
}

LiveSink::Loss RecordingSink::loss() const {
  if (files_gone_ == 0) return {disk_.failure()};
  const std::string others =
      files_gone_ > 1 ? fmt::format(", and {} later files were taken away too", files_gone_ - 1) : "";
  const std::string frames = loss_.frames > 0 ? fmt::format("; {} frames are lost", loss_.frames) : "";
  return {loss_.line + others + frames, loss_.frames};
}

void RecordingSink::open(const Shot& next) {
  // Whoever is removing the folder gets the time to finish.
  if (close_if_gone()) std::this_thread::sleep_for(std::chrono::milliseconds(100));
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
  begin_file(next);
}

void RecordingSink::idle() {
  for (Segment* segment : {previous_.get(), current_.get()}) {
    if (segment != nullptr) segment->file().pass_time(steady_seconds());
  }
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
  if (previous_) std::exchange(previous_, nullptr)->finish();
  if (!close_if_gone()) std::exchange(current_, nullptr)->finish();
  disk_.finish();
}

void RecordingSink::abandon() noexcept {
  for (std::unique_ptr<Segment>* segment : {&previous_, &current_}) {
    try {
      if (segment == &current_) close_if_gone();
      if (*segment) (*segment)->finish();
    } catch (const std::exception& failure) {
      logger().debug("{}", failure.what());  // It plays without its ending.
    }
    segment->reset();
  }
}

}  // namespace undistort
