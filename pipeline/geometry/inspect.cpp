#include "pipeline/geometry/inspect.h"

#include "config/inspection.h"
#include "pipeline/output_file.h"
#include "pipeline/still_file.h"
#include "warp/view/diagram.h"

namespace undistort {

std::string inspect(const GeometrySettings& geometry, const InspectSettings& settings) {
  const Rig rig(geometry);
  std::optional<Eye> eye;
  if (settings.frame_size || rig.natural_size() || !settings.picture.empty()) eye = rig.sized_eye(settings.frame_size);

  if (!settings.picture.empty()) {
    std::vector<std::filesystem::path> inputs = settings.other_inputs;
    inputs.insert(inputs.end(), {geometry.calibration, geometry.second_calibration, geometry.view_file});
    OutputFile file(settings.picture, OutputRules(settings.overwrite, inputs));
    file.write(encode_still(settings.picture, draw_diagram(*eye).view));
    file.commit();
  }
  return settings.json ? inspection_json(rig, eye) : inspection_text(rig, eye);
}

}  // namespace undistort
