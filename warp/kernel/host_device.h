#pragma once

// Marks the functions that both backends compile.
#ifdef __CUDACC__
#define UNDISTORT_SHARED_INLINE __host__ __device__ __forceinline__
#else
#define UNDISTORT_SHARED_INLINE inline __attribute__((always_inline))
#endif

// Short loops over taps and channels must vanish, or their arrays leave the registers.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define UNDISTORT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define UNDISTORT_UNROLL
#else
#define UNDISTORT_UNROLL _Pragma("GCC unroll 16")
#endif
