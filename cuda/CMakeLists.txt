undistort_sources(sources)
add_library(undistort_cuda STATIC ${sources})
undistort_configure(undistort_cuda)
# Debian 12's CMake does not know that nvcc has C++20.
target_compile_options(undistort_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20 --expt-relaxed-constexpr --threads=0>)
target_compile_definitions(undistort_cuda PUBLIC UNDISTORT_HAS_CUDA)
# The static runtime lets the same program start on a machine with no driver.
target_link_libraries(undistort_cuda PUBLIC undistort_warp CUDA::cudart_static)
