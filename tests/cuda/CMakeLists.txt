undistort_tests(cuda_tests)
