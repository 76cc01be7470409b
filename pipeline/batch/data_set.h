#pragma once

#include "config/formats/pinhole_view.h"
#include "pipeline/batch/plan_builder.h"

namespace undistort {

// Pictures that each have a camera, and the files that say so. Names are within the data set's output folder.
struct DataSet {
  struct Picture {
    std::filesystem::path input;
    std::filesystem::path name;
    std::size_t camera;
    Content content;  // As the data set declares it.
  };
  struct Document {
    std::filesystem::path input;
    std::filesystem::path name;
    std::function<std::string(const PinholeViews&)> rewrite;  // Null if it is copied.
  };

  // A file that its readers find by the name alone. If it is not made now, an earlier one must go.
  struct Implied {
    std::filesystem::path input;
    std::filesystem::path name;
  };

  Calibration calibration;
  std::vector<Picture> pictures;
  std::vector<Document> documents;
  std::vector<Implied> implied;
  // If set, throws UsageError if writing into this folder would spoil what is there.
  std::function<void(const std::filesystem::path&)> check_output;
};

// Each gives the data sets that a file or a folder stands for; none if it is of another kind. They throw UsageError.
std::vector<DataSet> find_colmap_sets(const std::filesystem::path& input, const BatchGroup& group);
std::vector<DataSet> find_nerfstudio_sets(const std::filesystem::path& input, const BatchGroup& group);

// A whole file of a data set. Throws UsageError.
CalibrationText read_set_file(const std::filesystem::path& path);

// Adds the files of a group that has no calibration. Throws UsageError.
void add_data_set_group(const BatchGroup& group, PlanBuilder& plan);

}  // namespace undistort
