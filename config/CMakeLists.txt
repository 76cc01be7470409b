find_package(spdlog REQUIRED GLOBAL)

undistort_sources(sources)
add_library(undistort_config STATIC ${sources})
undistort_configure(undistort_config)
target_link_libraries(undistort_config PUBLIC undistort_warp spdlog::spdlog)
