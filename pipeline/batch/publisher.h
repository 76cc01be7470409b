#pragma once

#include <future>

#include "pipeline/batch/output_folder.h"

namespace undistort {

// Gathers finished files into groups, and has each group published on a thread, so that neither the workers nor the
// dispatcher wait for the disk.
class Publisher {
 public:
  struct Group {
    std::vector<FinishedFile> files;
    std::exception_ptr failure;  // Of the output folder as a whole. No later file takes its name.
  };

  explicit Publisher(const OutputFolder& folder);

  void add(FinishedFile file, double now);
  // Starts on the files that wait, if it is free, and if they have waited long enough or no more are about to come.
  void start_if_due(double now, bool expects_more);
  // Can be read once a group is through.
  int descriptor() const { return signal_.get(); }
  // Waits for the group in progress, if there is one. The process then has no other thread, and may fork.
  Group finish_group();

  bool is_idle() const { return waiting_.empty() && !group_.valid(); }
  // The disk is so far behind that no further file should be begun.
  bool is_full() const;

 private:
  const OutputFolder& folder_;
  Descriptor signal_;
  std::vector<FinishedFile> waiting_;
  double waiting_since_ = 0;
  std::exception_ptr failure_;
  std::future<Group> group_;
};

}  // namespace undistort
