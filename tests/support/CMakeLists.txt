undistort_sources(sources)
add_library(test_support STATIC ${sources})
undistort_configure(test_support)
target_compile_options(test_support PRIVATE -O1)
target_link_libraries(test_support PUBLIC undistort::core GTest::gtest opencv)
# Relative to the project's root, where tests run, so that a built tree can move to another machine.
file(RELATIVE_PATH program ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/app/undistort)
target_compile_definitions(test_support PRIVATE UNDISTORT_PROGRAM="${program}")
