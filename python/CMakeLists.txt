set(Python_EXECUTABLE ${Python3_EXECUTABLE})
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
quench_require(Python_FOUND "Python 3.11 with its headers" python3-dev)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind QUIET CONFIG)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind was not found. Run scripts/setup, or:\n"
    "  ${Python_EXECUTABLE} -m pip install nanobind")
endif()

# The package is also an install prefix, with bin/ and lib/. The runtime looks for bundled targets in
# ../lib/quench, so the module needs a folder of its own, of which it is the `__init__`.
set(package ${CMAKE_CURRENT_BINARY_DIR}/quench)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(quench_native NB_SUPPRESS_WARNINGS NOSTRIP PROTECT_STACK ${sources})
quench_own_target(quench_native)
target_link_libraries(quench_native PRIVATE quench_runtime quench_simulator)
# Another copy of the runtime in the process must not take this one's calls.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
target_link_options(quench_native PRIVATE LINKER:--version-script=${exports})
set_target_properties(quench_native PROPERTIES
  LINK_DEPENDS ${exports}
  OUTPUT_NAME __init__
  LIBRARY_OUTPUT_DIRECTORY ${package}/_native)

add_custom_target(quench_python ALL DEPENDS quench quench_native)

include(Wheel)
if(SKBUILD)
  return()
endif()

# `quench tune` runs the package with this interpreter.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/interpreter.txt "${Python_EXECUTABLE}\n")

# Links make PYTHONPATH=build/python import the sources as they are.
file(GLOB entries CONFIGURE_DEPENDS quench/[_a-z]*)
list(FILTER entries EXCLUDE REGEX "/__pycache__$")
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET entry FILENAME name)
  file(RELATIVE_PATH target ${package} ${entry})
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()
