undistort_tests(config_tests opencv_oracle PkgConfig::PARSERS)
