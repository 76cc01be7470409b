#pragma once

#include <functional>

#include "pipeline/batch/batch_settings.h"

namespace undistort {

// Sets a group's options from words such as "--view=full". Throws UsageError.
using ApplyOptions = std::function<void(BatchGroup&, std::vector<std::string>)>;

// The groups of a YAML or JSON manifest, which start from the options of `defaults`. Throws UsageError.
std::vector<BatchGroup> read_manifest(const std::filesystem::path& path, const BatchGroup& defaults,
                                      const ApplyOptions& apply);

}  // namespace undistort
