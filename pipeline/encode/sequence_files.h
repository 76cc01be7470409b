#pragma once

#include "pipeline/name_pattern.h"
#include "pipeline/output_file.h"

namespace undistort {

// The files of an output sequence, which appear under their names only when all are complete. Until then they lie in a
// folder "frames.partial-XXXXXX" beside those names, which only this user can enter and which is removed with this
// object.
class SequenceFiles {
 public:
  // Makes the sequence's folder if need be. Throws UsageError if a file there fits the pattern and may not be replaced.
  SequenceFiles(const std::filesystem::path& name, NamePattern pattern, const OutputRules& rules);
  ~SequenceFiles();
  SequenceFiles(const SequenceFiles&) = delete;
  SequenceFiles& operator=(const SequenceFiles&) = delete;

  // Any number of threads may call it.
  void write(std::int64_t number, std::string_view content) const;
  // As OutputFile::commit(), with the files synced as one group.
  void commit();
  // Returns the folder that the files stay in.
  std::filesystem::path keep_partial();

 private:
  std::filesystem::path name_;
  NamePattern pattern_;
  bool overwrite_;
  std::filesystem::path staging_;
};

}  // namespace undistort
