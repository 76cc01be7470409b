find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

undistort_sources(sources)
add_executable(undistort ${sources})
undistort_configure(undistort)
target_compile_definitions(undistort PRIVATE UNDISTORT_VERSION="${PROJECT_VERSION}")
target_link_libraries(undistort PRIVATE undistort::video CLI11::CLI11 nlohmann_json::nlohmann_json)
