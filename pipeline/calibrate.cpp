#include "pipeline/calibrate.h"

#include "warp/shared_library.h"

namespace undistort {

const Calibrator& load_calibrator() {
  static const char in_this_library = 0;
  Dl_info own{};
  dladdr(&in_this_library, &own);
  const auto path = std::filesystem::path(own.dli_fname).replace_filename("libundistort_calibrate.so");
  if (!std::filesystem::exists(path)) throw Error("this build cannot calibrate: it was made without OpenCV");
  return *SharedLibrary(path.c_str()).function<const Calibrator*()>("undistort_calibrator")();
}

}  // namespace undistort
