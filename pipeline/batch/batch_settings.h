#pragma once

#include <optional>

#include "pipeline/run_settings.h"

namespace undistort {

// Inputs that share a calibration and options. Without a calibration or a map, each is a COLMAP or nerfstudio data set.
struct BatchGroup {
  RunSettings settings;                       // Of these, the backend, GPU, overwrite and stats are the batch's.
  std::vector<std::filesystem::path> inputs;  // Files and folders.
  std::filesystem::path list;                 // A file that names more of them; "-" is standard input.
  std::filesystem::path base;                 // What those names are relative to; empty for the working directory.
  // The folder within the batch's that takes each input file, and the content of each input folder. If there is none,
  // the inputs keep their own paths, as those in a list always do.
  std::optional<std::filesystem::path> output = "";
  std::string still_type;  // The outputs' extensions, without a dot; empty for the inputs' own.
  std::string video_type;
  bool writes_masks = false;           // A valid-pixel mask beside each camera file.
  std::filesystem::path image_folder;  // Of a COLMAP model, if they are not in the usual places.
  std::filesystem::path mask_folder;
};

struct Shard {
  int index = 0;  // From 0.
  int count = 1;

  std::string name() const { return std::to_string(index) + "-of-" + std::to_string(count); }
};

struct BatchSettings {
  std::vector<BatchGroup> groups;
  std::filesystem::path output;
  Shard shard;
  EngineSettings engine;         // Its sampling is not used.
  int workers = 0;               // Processes; 0 is one for each GPU.
  int jobs = 0;                  // Files at once in each; 0 is enough to fill the codecs and the cores.
  std::size_t memory = 0;        // Bytes for the files in progress; 0 is half of what is free.
  double timeout = 600;          // Seconds without a new frame, after which a file counts as hung.
  bool overwrite = false;        // Replaces files that no batch wrote.
  bool redo = false;             // Corrects finished files again.
  std::filesystem::path report;  // Empty for the usual name in the output folder.
  std::filesystem::path stats;
  std::vector<std::filesystem::path> other_inputs;  // Further files that no output may replace.
};

}  // namespace undistort
