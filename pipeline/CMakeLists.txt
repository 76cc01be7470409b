set(parts undistort_warp undistort_config)
if(UNDISTORT_HAS_CUDA)
  list(APPEND parts undistort_cuda)
endif()
undistort_library(core engine.cpp frame_stream.cpp tensor.cpp undistorter.cpp)
target_include_directories(undistort_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Within this tree, the parts' own headers are used too.
target_link_libraries(undistort_core PRIVATE ${parts} INTERFACE "$<BUILD_INTERFACE:${parts}>")

if(UNDISTORT_VIDEO)
  pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET GLOBAL libavformat>=59.27 libavcodec libavutil libswscale
                    libswresample)
  pkg_check_modules(STILLS REQUIRED IMPORTED_TARGET GLOBAL exiv2 libturbojpeg libisal)
  # Each alone, since CMake would look for it first in the folders of the others.
  pkg_check_modules(TIFF REQUIRED IMPORTED_TARGET GLOBAL libtiff-4>=4.5)
  pkg_check_modules(EXR REQUIRED IMPORTED_TARGET GLOBAL OpenEXR>=3)
  pkg_check_modules(SDL REQUIRED IMPORTED_TARGET GLOBAL sdl2)
  find_package(nlohmann_json REQUIRED)
  # Only its header: the library is loaded by the runs that meet a HEIC or AVIF still.
  pkg_check_modules(HEIF libheif>=1.15)

  undistort_sources(sources)
  list(FILTER sources EXCLUDE REGEX "/pipeline/((engine|frame_stream|tensor|undistorter)\\.cpp$|calibrate/)")
  undistort_library(video ${sources})
  target_link_libraries(undistort_video PUBLIC undistort::core
                        PRIVATE PkgConfig::FFMPEG PkgConfig::STILLS PkgConfig::TIFF PkgConfig::EXR PkgConfig::SDL
                                nlohmann_json::nlohmann_json PkgConfig::PARSERS ${CMAKE_DL_LIBS})
  if(HEIF_FOUND)
    set_source_files_properties(stills/heif_file.cpp PROPERTIES COMPILE_DEFINITIONS UNDISTORT_HAS_HEIF
                                                                INCLUDE_DIRECTORIES "${HEIF_INCLUDE_DIRS}")
  else()
    message(WARNING "libheif was not found, so this build cannot read or write HEIC and AVIF stills")
  endif()
  if(UNDISTORT_SANITIZE)
    target_sources(undistort_video INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cmake/sanitizer_suppressions.cpp>)
  endif()

  if(UNDISTORT_HAS_OPENCV AND NOT SKBUILD)
    add_subdirectory(calibrate)
  elseif(NOT SKBUILD)
    message(WARNING "OpenCV with its ArUco module was not found, so this build cannot calibrate")
  endif()
endif()
