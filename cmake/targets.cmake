# Applies the project's language level, include root, warnings and sanitizers to one of its targets.
function(undistort_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  # Options are plain structs, set with designated initialisers that leave the defaults out.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers;-fno-semantic-interposition>")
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

# Adds the shared library undistort::NAME, from the remaining arguments.
function(undistort_library name)
  set(target undistort_${name})
  add_library(${target} SHARED ${ARGN})
  add_library(undistort::${name} ALIAS ${target})
  undistort_configure(${target})
  # Until 1.0, each minor version may change the binary interface.
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # The CUDA runtime inside it is its own, whichever the program has.
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:-Bsymbolic-functions)
endfunction()

# Lists the C++ and CUDA sources in and below the current folder.
function(undistort_sources variable)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()
