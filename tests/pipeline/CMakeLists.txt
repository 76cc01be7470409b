find_package(nlohmann_json REQUIRED)

undistort_tests(pipeline_tests undistort_calibrate PkgConfig::FFMPEG PkgConfig::STILLS PkgConfig::TIFF PkgConfig::EXR
                opencv nlohmann_json::nlohmann_json)
