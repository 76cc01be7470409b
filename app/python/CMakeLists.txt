find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)
set(CMAKE_UNITY_BUILD OFF)

# PYTHONPATH=build/python imports the package from the build tree.
set(package ${PROJECT_BINARY_DIR}/python/undistort)
file(GLOB python_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/undistort undistort/*.py* undistort/py.typed)
list(FILTER python_sources EXCLUDE REGEX __pycache__)
foreach(file IN LISTS python_sources)
  configure_file(undistort/${file} ${package}/${file} COPYONLY)
endforeach()

# Builds undistort._NAME on undistort::NAME. There are two, so that `import undistort` loads no FFmpeg.
function(undistort_python_module name)
  nanobind_add_module(_${name} STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS NB_DOMAIN undistort ${name}_module.cpp)
  undistort_configure(_${name})
  target_link_libraries(_${name} PRIVATE undistort::${name} ${ARGN})
  set_target_properties(_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  if(SKBUILD)
    # A wheel holds no links, so each library goes in under the one name that is asked for.
    set_target_properties(_${name} undistort_${name} PROPERTIES INSTALL_RPATH $ORIGIN)
    set_property(TARGET undistort_${name} PROPERTY SOVERSION)
    install(TARGETS _${name} undistort_${name} LIBRARY DESTINATION undistort)
  endif()
endfunction()

undistort_python_module(core undistort_options)
target_compile_definitions(_core PRIVATE UNDISTORT_VERSION="${PROJECT_VERSION}")
if(UNDISTORT_VIDEO)
  undistort_python_module(video)
endif()
