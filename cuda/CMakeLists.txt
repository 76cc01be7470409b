pkg_check_modules(NVCODEC REQUIRED IMPORTED_TARGET ffnvcodec)
file(GLOB fetched_headers ${PROJECT_SOURCE_DIR}/.cache/nvjpeg/targets/*/include)  # See cmake/install-and-build.
find_path(NVJPEG_INCLUDE_DIR nvjpeg.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${fetched_headers})

undistort_sources(sources)
if(NOT NVJPEG_INCLUDE_DIR)
  message(STATUS "nvjpeg.h was not found: JPEG is coded on the CPU")
  list(FILTER sources EXCLUDE REGEX "/jpeg/[^/]*$")
endif()
add_library(undistort_cuda OBJECT ${sources})
undistort_configure(undistort_cuda)
# Debian 12's CMake does not know that nvcc has C++20.
target_compile_options(undistort_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --expt-relaxed-constexpr --threads=0>)
target_compile_definitions(undistort_cuda PUBLIC UNDISTORT_HAS_CUDA)
# The static runtime lets the same program start on a machine with no driver. NVDEC and nvJPEG are loaded on use.
target_link_libraries(undistort_cuda PUBLIC undistort_warp CUDA::cudart_static PRIVATE PkgConfig::NVCODEC ${CMAKE_DL_LIBS})
if(NVJPEG_INCLUDE_DIR)
  target_include_directories(undistort_cuda SYSTEM PRIVATE ${NVJPEG_INCLUDE_DIR})
  target_compile_definitions(undistort_cuda PUBLIC UNDISTORT_HAS_NVJPEG)
endif()
