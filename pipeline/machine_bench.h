#pragma once

#include <string>
#include <vector>

#include "config/engine_settings.h"
#include "warp/size.h"

namespace undistort {

// One stage of the work, in frames a second.
struct StageRate {
  std::string name;
  double fps = 0;
  // What bounds it on this machine, measured in the same run. Codecs have none.
  std::string limit;
  double limit_fps = 0;
};

struct MachineReport {
  Size size;
  std::string backend;
  std::string device;
  std::vector<StageRate> stages;
};

// Times each stage on 4:2:0 frames behind a wide lens. It takes some seconds, and puts a short clip in the temporary
// folder meanwhile.
MachineReport measure_machine(Size size, const EngineSettings& engine);

std::string machine_report_text(const MachineReport& report);
std::string machine_report_json(const MachineReport& report);

}  // namespace undistort
