find_package(spdlog REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(PARSERS REQUIRED IMPORTED_TARGET GLOBAL yaml-cpp pugixml libzip tomlplusplus>=3)

undistort_sources(sources)
add_library(undistort_config OBJECT ${sources})
undistort_configure(undistort_config)
target_link_libraries(undistort_config
  PUBLIC undistort_warp spdlog::spdlog
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::PARSERS)
