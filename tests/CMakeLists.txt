# OpenCV's Debian CMake package comes only with all its modules, so its three that we use are found one by one.
find_path(OPENCV_INCLUDE_DIR opencv2/core.hpp PATH_SUFFIXES opencv5 opencv4 REQUIRED)
add_library(opencv_oracle INTERFACE)
target_include_directories(opencv_oracle SYSTEM INTERFACE ${OPENCV_INCLUDE_DIR})
if(OPENCV_INCLUDE_DIR MATCHES "opencv5")
  set(opencv_modules core imgproc geometry calib stereo objdetect)
else()
  set(opencv_modules core imgproc calib3d)
endif()
foreach(module IN LISTS opencv_modules)
  find_library(OPENCV_${module} opencv_${module} REQUIRED)
  target_link_libraries(opencv_oracle INTERFACE ${OPENCV_${module}})
endforeach()

if(UNDISTORT_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(NOT UNDISTORT_TESTS)
  return()
endif()

find_package(GTest REQUIRED)
include(GoogleTest)

# Builds build/tests/NAME from the sources in and below the current folder, linked with the remaining arguments.
function(undistort_tests name)
  undistort_sources(sources)
  add_executable(${name} ${sources})
  undistort_configure(${name})
  target_compile_options(${name} PRIVATE -O1)  # Halves the build time.
  target_link_libraries(${name} PRIVATE test_support GTest::gmock GTest::gtest_main ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(support)
add_subdirectory(warp)
add_subdirectory(config)
if(UNDISTORT_VIDEO)
  add_subdirectory(pipeline)
  add_subdirectory(app)
endif()
