pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET GLOBAL libhwy)

undistort_sources(sources)
add_library(undistort_warp OBJECT ${sources})
undistort_configure(undistort_warp)
target_link_libraries(undistort_warp PUBLIC Threads::Threads PRIVATE PkgConfig::HIGHWAY)

# Highway includes this file in itself, once for each instruction set.
set_source_files_properties(cpu/tile_row.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
