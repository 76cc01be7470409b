# Examples for the installed library: cmake -S samples/library -B examples && cmake --build examples
cmake_minimum_required(VERSION 3.16)
project(undistort_examples LANGUAGES CXX)
find_package(undistort REQUIRED)

add_executable(capture_loop capture_loop.cpp)
target_link_libraries(capture_loop undistort::core)

add_executable(whole_file whole_file.cpp)
target_link_libraries(whole_file undistort::video)

find_path(OPENCV_INCLUDE_DIR opencv2/core.hpp PATH_SUFFIXES opencv5 opencv4)
find_library(OPENCV_CORE opencv_core)
if(OPENCV_INCLUDE_DIR AND OPENCV_CORE)
  add_executable(one_image one_image.cpp)
  target_include_directories(one_image SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
  target_link_libraries(one_image undistort::core ${OPENCV_CORE})
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(cuda_graph cuda_graph.cpp)
  target_link_libraries(cuda_graph undistort::core CUDA::cudart_static)
endif()
