# What `cmake --install` copies. docs/install.md lists the components. Nothing that is installed
# names its prefix, so the tree can be moved.

# Programs look for bundled targets in ../lib/quench, so `lib64` is no default here.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, below the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Quench)
set(staged ${PROJECT_BINARY_DIR}/package)

# A C compiler does not link these by itself.
set(cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_ITEM cxx_libraries ${CMAKE_C_IMPLICIT_LINK_LIBRARIES})
list(REMOVE_DUPLICATES cxx_libraries)
set(system_libraries ${cxx_libraries} ${CMAKE_DL_LIBS} pthread)

# The runtime's own libraries, as one archive.
add_library(quench_runtime_static STATIC)
foreach(part runtime kernels reference artifact ops base)
  target_sources(quench_runtime_static PRIVATE $<TARGET_OBJECTS:quench_${part}>)
endforeach()
target_link_libraries(quench_runtime_static
  PRIVATE $<BUILD_INTERFACE:quench_microkernels> ${system_libraries})
set_target_properties(quench_runtime_static PROPERTIES
  OUTPUT_NAME quench_runtime
  EXPORT_NAME runtime_static
  LINKER_LANGUAGE CXX
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
# Every release runs the programs of the earlier ones, so the SONAME does not follow the version.
set_target_properties(quench_runtime_shared PROPERTIES EXPORT_NAME runtime SOVERSION 0)
set_target_properties(quench_plugin PROPERTIES EXPORT_NAME plugin)

install(TARGETS quench_runtime_shared quench_runtime_static EXPORT runtime
  LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
  ARCHIVE COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES runtime/quench.h TYPE INCLUDE COMPONENT development)

install(TARGETS quench_plugin EXPORT plugin INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY plugin/ TYPE INCLUDE COMPONENT plugin_development FILES_MATCHING PATTERN *.h)

# Each of the two components for developers is a CMake package by itself.
write_basic_package_version_file(${staged}/QuenchConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
function(quench_install_package export component)
  install(EXPORT ${export} FILE Quench_${export}.cmake NAMESPACE Quench::
    DESTINATION ${package_folder} COMPONENT ${component})
  install(FILES cmake/QuenchConfig.cmake ${staged}/QuenchConfigVersion.cmake
    DESTINATION ${package_folder} COMPONENT ${component})
endfunction()
quench_install_package(runtime development)
quench_install_package(plugin plugin_development)

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM system_libraries PREPEND -l REGEX "^[^/]" OUTPUT_VARIABLE pc_private)
list(JOIN pc_private " " pc_private)
configure_file(cmake/quench.pc.in ${staged}/quench.pc @ONLY)
install(FILES ${staged}/quench.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/quench DESTINATION lib
  USE_SOURCE_PERMISSIONS OPTIONAL COMPONENT targets)

install(TARGETS quench-replay COMPONENT replay)

# Each component brings the licences of the code that is compiled into it.
set(with_runtime runtime development replay)
if(QUENCH_BUILD_COMPILER)
  install(TARGETS quench COMPONENT compiler)
  list(APPEND with_runtime compiler)
  quench_install_license(cli11 ${CLI11_DIR} COMPONENTS compiler)
  quench_install_license(eigen ${Eigen3_DIR} COMPONENTS compiler)
  quench_install_license(llvm ${LLVM_DIR} COMPONENTS compiler)
  quench_install_license(mlir ${MLIR_DIR} COMPONENTS compiler)
  quench_install_license(nlohmann-json ${nlohmann_json_DIR} COMPONENTS compiler)
  quench_install_license(onnx ${onnx_folder} COMPONENTS compiler)
  # The library is shared, but much of it is inline.
  quench_install_license(libprotobuf-lite ${Protobuf_LITE_LIBRARY} COMPONENTS compiler)
  quench_install_license(stb ${QUENCH_STB_DIR}/stb_image_resize.h COMPONENTS compiler)
endif()
quench_install_license(flatbuffers ${QUENCH_FLATBUFFERS_INCLUDE}/flatbuffers
  COMPONENTS ${with_runtime})
if(QUENCH_BUILD_OPENCL AND QUENCH_OPENCL_INCLUDE)
  quench_install_license(opencl-headers ${QUENCH_OPENCL_INCLUDE}/CL/cl.h COMPONENTS targets)
endif()
foreach(component IN LISTS with_runtime ITEMS plugin_development targets)
  install(FILES LICENSE DESTINATION ${QUENCH_LICENSE_DESTINATION} COMPONENT ${component})
endforeach()
