# The plugin uses only plugin/*.h, as a vendor's would. It finds the OpenCL library at run time, and
# without OpenCL's headers it is built only to compile.
find_path(QUENCH_OPENCL_INCLUDE CL/cl.h)

# What needs no device. The fuzz targets link it too.
add_library(quench_opencl_plans STATIC
  blob.cpp builder.cpp cache_entry.cpp elementwise.cpp lowering.cpp movement.cpp products.cpp
  reductions.cpp resize.cpp)
quench_own_target(quench_opencl_plans)
target_link_libraries(quench_opencl_plans PUBLIC quench_plugin)
target_compile_definitions(quench_opencl_plans PUBLIC QUENCH_OPENCL_VERSION="${PROJECT_VERSION}")
target_compile_options(quench_opencl_plans PRIVATE -O1)

add_library(quench_opencl MODULE plugin.cpp)
quench_own_target(quench_opencl)
target_link_libraries(quench_opencl PRIVATE quench_opencl_plans)
target_compile_options(quench_opencl PRIVATE -O1)
target_link_options(quench_opencl PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(quench_opencl PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/quench)
configure_file(quench_opencl.json ${PROJECT_BINARY_DIR}/lib/quench/quench_opencl.json @ONLY)
if(TARGET quench)
  add_dependencies(quench quench_opencl)
endif()

if(NOT QUENCH_OPENCL_INCLUDE)
  message(STATUS "The opencl target will compile models but not run them. To run them too:\n"
    "     sudo apt-get install opencl-c-headers")
  return()
endif()

target_sources(quench_opencl PRIVATE
  api.cpp device.cpp device_side.cpp hardware.cpp programs.cpp tuning.cpp)
target_compile_definitions(quench_opencl PRIVATE QUENCH_OPENCL_RUNS)
target_link_libraries(quench_opencl PRIVATE ${CMAKE_DL_LIBS})

# Each file in kernels/ becomes a string with the name of its stem.
file(GLOB kernel_files CONFIGURE_DEPENDS kernels/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
set(strings "")
foreach(kernel_file IN LISTS kernel_files)
  cmake_path(GET kernel_file STEM stem)
  file(READ ${kernel_file} text)
  string(APPEND strings "inline constexpr char ${stem}[] = R\"source(${text})source\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/kernel_sources.h
  CONTENT "namespace quench::opencl::sources {\n@strings@}\n" @ONLY)
target_include_directories(quench_opencl SYSTEM PRIVATE
  ${QUENCH_OPENCL_INCLUDE} ${CMAKE_CURRENT_BINARY_DIR}/generated)
