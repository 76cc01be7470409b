add_library(undistort_core STATIC undistorter.cpp)
add_library(undistort::core ALIAS undistort_core)
undistort_configure(undistort_core)
target_link_libraries(undistort_core PUBLIC undistort_config)
if(UNDISTORT_HAS_CUDA)
  target_link_libraries(undistort_core PUBLIC undistort_cuda)
endif()

if(UNDISTORT_VIDEO)
  pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET GLOBAL libavformat>=59.27 libavcodec libavutil libswscale
                    libswresample)
  pkg_check_modules(STILLS REQUIRED IMPORTED_TARGET GLOBAL exiv2 libturbojpeg libisal)
  pkg_check_modules(SDL REQUIRED IMPORTED_TARGET GLOBAL sdl2)
  find_package(nlohmann_json REQUIRED)

  undistort_sources(sources)
  list(FILTER sources EXCLUDE REGEX "/undistorter\\.cpp$")
  add_library(undistort_video STATIC ${sources})
  add_library(undistort::video ALIAS undistort_video)
  undistort_configure(undistort_video)
  target_link_libraries(undistort_video PUBLIC undistort::core
                        PRIVATE PkgConfig::FFMPEG PkgConfig::STILLS PkgConfig::SDL nlohmann_json::nlohmann_json
                                PkgConfig::PARSERS ${CMAKE_DL_LIBS})
  if(UNDISTORT_SANITIZE)
    target_sources(undistort_video INTERFACE ${PROJECT_SOURCE_DIR}/cmake/sanitizer_suppressions.cpp)
  endif()
endif()
