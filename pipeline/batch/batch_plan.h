#pragma once

#include <functional>

#include "config/corrector.h"
#include "pipeline/batch/batch_settings.h"
#include "pipeline/batch/input_identity.h"
#include "pipeline/capture/media_kind.h"

namespace undistort {

// How some of a batch's files are made. Its functions may throw, and any thread may call them.
struct Treatment {
  std::string recipe;  // A digest of all that decides the outputs, apart from their inputs.
  RunSettings settings;
  std::function<Corrector()> corrector;
  std::optional<Size> frame_size;  // As far as it is known beforehand.
  // Set for a data set's camera, which has one view, for frames of `frame_size`. Otherwise each shape of frame has its
  // own, and camera files whose names begin with `camera_stem`.
  bool has_fixed_view = false;
  std::string camera_stem;
  bool writes_mask = false;
  // In place of all but the recipe, for a file of a data set that is no picture: its whole content.
  std::function<std::string()> document;
  int data_set = 0;  // Tells data sets apart, from 1; 0 for other files.
};

enum class FileStatus : std::uint8_t {
  pending,
  done,
  unchanged,  // An earlier run finished it.
  damaged,    // The output holds all that could be saved.
  failed,
  skipped,  // It is not media.
};

// What became of a file.
struct FileOutcome {
  FileStatus status = FileStatus::pending;
  std::string message;               // Why it is pending, damaged, failed or skipped.
  std::vector<std::string> cameras;  // Its camera files and mask, in the output folder.
  std::int64_t frames = 0;
  double seconds = 0;
  bool found_disk_full = false;
  std::vector<std::string> omissions;  // What the input holds and the output does not.

  static FileOutcome failed_by(const std::exception& error);
};

struct BatchFile {
  std::string input;
  std::string name;  // Of its output, within the output folder.
  MediaKind kind = MediaKind::other;
  std::size_t treatment = 0;
  InputIdentity identity;       // Without a checksum.
  std::string origin;           // A digest of the input's place, which tells it from others that claim its output.
  std::string fingerprint;      // A digest of the recipe and of the input's place, size and time.
  std::int64_t generation = 0;  // How many times earlier runs have made it.
  bool replaces = false;        // There is a file under its name.
  bool is_made = false;         // By this run.
  // If set, the output is replaced only if the input is still this one when its turn comes.
  std::optional<InputIdentity> required_input;
  FileOutcome outcome;

  // A guess at its pixels, which needs no look inside.
  double work() const { return 1e4 + static_cast<double>(identity.bytes) * (kind == MediaKind::video ? 40 : 5); }
};

// An output that a data set does not have now, and that its readers would pick up.
struct Leftover {
  std::string name;
  std::string origin;  // Of the input that it would have come from.
  int data_set = 0;
};

struct BatchPlan {
  std::vector<Treatment> treatments;
  std::vector<BatchFile> files;                // This shard's, in the order of their names.
  std::vector<std::filesystem::path> sources;  // Calibrations, lists and the like, which no output may replace.
  std::vector<Leftover> leftovers;             // Of all shards. The first removes them.
  std::vector<BatchFile> other_shards_files;   // Only those of data sets.
};

// Finds the inputs and names their outputs, without regard to what is finished. Writes nothing. Throws UsageError.
BatchPlan plan_batch(const BatchSettings& settings);

}  // namespace undistort
