find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The Python module takes the same options as the command.
set(option_sources engine_options.cpp geometry_options.cpp option_types.cpp)
add_library(undistort_options OBJECT ${option_sources})
undistort_configure(undistort_options)
target_link_libraries(undistort_options PUBLIC undistort::core CLI11::CLI11)

if(UNDISTORT_PYTHON)
  add_subdirectory(python)
endif()
if(NOT UNDISTORT_VIDEO OR SKBUILD)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${option_sources})
add_executable(undistort ${sources})
undistort_configure(undistort)
target_compile_definitions(undistort PRIVATE UNDISTORT_VERSION="${PROJECT_VERSION}")
target_link_libraries(undistort PRIVATE undistort::video undistort_options nlohmann_json::nlohmann_json)
