undistort_sources(sources)
add_library(undistort_calibrate SHARED ${sources})
undistort_configure(undistort_calibrate)
target_link_libraries(undistort_calibrate PUBLIC undistort::video opencv
                      PRIVATE PkgConfig::FFMPEG nlohmann_json::nlohmann_json)
# load_calibrator() looks for it beside undistort::video.
set_target_properties(undistort_calibrate PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/pipeline)
