find_package(rapidcheck REQUIRED)
undistort_tests(warp_tests opencv rapidcheck)
