find_package(nlohmann_json REQUIRED)

undistort_tests(pipeline_tests undistort::video PkgConfig::FFMPEG opencv_oracle nlohmann_json::nlohmann_json)
