find_package(nlohmann_json REQUIRED)

undistort_tests(app_tests undistort::video opencv nlohmann_json::nlohmann_json)
add_dependencies(app_tests undistort)
