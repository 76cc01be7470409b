if(NOT UNDISTORT_HAS_OPENCV)
  message(FATAL_ERROR "The tests and benchmarks need OpenCV with its ArUco module; tests/run installs it")
endif()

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
if(UNDISTORT_HAS_CUDA)
  add_subdirectory(cuda)
endif()
if(UNDISTORT_VIDEO)
  add_subdirectory(pipeline)
  add_subdirectory(app)
endif()

# Here the examples get the same warnings and lint as all else. The test of the packages runs them.
if(UNDISTORT_VIDEO)
  file(GLOB examples ${PROJECT_SOURCE_DIR}/samples/library/*.cpp)
  if(NOT UNDISTORT_HAS_CUDA)
    list(FILTER examples EXCLUDE REGEX /cuda_graph.cpp$)
  endif()
  add_library(examples OBJECT EXCLUDE_FROM_ALL ${examples})
  undistort_configure(examples)
  set_target_properties(examples PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(examples PRIVATE undistort::video opencv)
endif()

# Programs that are built without a sanitizer cannot load libraries that have one.
if(UNDISTORT_VIDEO AND NOT UNDISTORT_SANITIZE AND NOT CMAKE_PREFIX_PATH)
  add_test(NAME Packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packages/installed ${PROJECT_BINARY_DIR})
endif()
if(UNDISTORT_PYTHON AND NOT UNDISTORT_SANITIZE)
  add_test(NAME Python COMMAND ${Python_EXECUTABLE} -B -m pytest WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(Python PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
