undistort_tests(config_tests opencv PkgConfig::PARSERS)
