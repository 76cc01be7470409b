# Applies the project's language level, include root, warnings and sanitizers to one of its targets.
function(undistort_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # Options are plain structs, set with designated initialisers that leave the defaults out.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
  if(UNDISTORT_WERROR)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
  if(UNDISTORT_SANITIZE)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${UNDISTORT_SANITIZE};-fno-sanitize-recover=all>")
    target_link_options(${target} PUBLIC -fsanitize=${UNDISTORT_SANITIZE})
  endif()
endfunction()

# Lists the C++ and CUDA sources in and below the current folder.
function(undistort_sources variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
