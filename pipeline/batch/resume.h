#pragma once

#include <set>

#include "pipeline/batch/batch_plan.h"
#include "pipeline/batch/output_folder.h"

namespace undistort {

struct EarlierOutputs {
  std::set<std::string> cameras;  // Of the files that are to be made again.
  // Finished outputs whose inputs have a status that the journal does not know. Noting it spares the next run a look.
  std::vector<NamedEntry> confirmed;
};

// Marks the files that earlier runs finished, and says of the rest why they are pending. Keeps only the leftovers that
// this shard may remove. Writes nothing. Throws UsageError if an output would replace what it may not.
EarlierOutputs compare_with_outputs(BatchPlan& plan, const BatchSettings& settings);

// After a run: removes the plan's leftovers, those of the earlier camera files that no output has any longer and that
// the run did not read, and the journal's superseded lines.
void remove_superseded(EarlierOutputs earlier, const BatchPlan& plan, const OutputFolder& folder, Shard shard);

}  // namespace undistort
