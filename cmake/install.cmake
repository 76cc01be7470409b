# What `cmake --install` and the Debian package hold.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(libraries undistort_core)
set(public_headers
  config/engine_settings.h config/geometry_settings.h config/log_handler.h
  pipeline/frame_stream.h pipeline/include/undistort/opencv.h pipeline/include/undistort/undistort.h pipeline/undistorter.h
  warp/error.h warp/image.h warp/job.h warp/pixel_layout.h warp/sampling.h warp/size.h warp/transfer.h
  warp/view/view_options.h)
if(UNDISTORT_VIDEO)
  list(APPEND libraries undistort_video)
  list(APPEND public_headers
    pipeline/file_settings.h pipeline/frame_reader.h pipeline/include/undistort/video.h pipeline/live/live_report.h
    pipeline/live/live_settings.h pipeline/live/undistort_live.h pipeline/run_settings.h pipeline/run_stats.h
    pipeline/undistort_file.h)
endif()

set_target_properties(${libraries} PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS ${libraries} EXPORT undistort INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/undistort)
install(EXPORT undistort NAMESPACE undistort:: FILE undistort-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(undistort-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/undistort-config-version.cmake DESTINATION ${package_folder})

# Installed, they include each other under undistort/, so that a user's own config/ or pipeline/ is never in the way.
foreach(header IN LISTS public_headers)
  file(READ ${header} text)
  string(REGEX REPLACE "#include \"(config|pipeline|warp)/" "#include \"undistort/\\1/" text "${text}")
  string(REPLACE pipeline/include/undistort/ "" name ${header})
  file(CONFIGURE OUTPUT include/undistort/${name} CONTENT "@text@" @ONLY)
  cmake_path(GET name PARENT_PATH folder)
  install(FILES ${PROJECT_BINARY_DIR}/include/undistort/${name} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/undistort/${folder})
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})

if(UNDISTORT_VIDEO)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(undistort PROPERTIES INSTALL_RPATH $ORIGIN/${to_libraries})
  install(TARGETS undistort)
  if(TARGET undistort_calibrate)
    set_target_properties(undistort_calibrate PROPERTIES INSTALL_RPATH $ORIGIN)
    install(TARGETS undistort_calibrate)
  endif()
  add_custom_command(OUTPUT undistort.1 DEPENDS undistort cmake/write-man-page VERBATIM
                     COMMAND ${PROJECT_SOURCE_DIR}/cmake/write-man-page $<TARGET_FILE:undistort> undistort.1)
  add_custom_target(undistort_man_page ALL DEPENDS undistort.1)
  install(FILES ${PROJECT_BINARY_DIR}/undistort.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES app/completion/undistort.bash RENAME undistort DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES app/completion/undistort.zsh RENAME _undistort DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs samples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN demo EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The undistort maintainers")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION video)
  # These are loaded on demand, so dpkg-shlibdeps does not see them.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libheif1 (>= 1.15), libheif-plugin-x265, libheif-plugin-aomenc")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
