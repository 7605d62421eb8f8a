# Defines quench_mlir, which links MLIR statically, and the functions that build on it.
#
# The shared libMLIR and libLLVM are 257 MB and take 25 ms to load. The few static libraries that
# Quench needs are a twentieth of that.

list(APPEND CMAKE_PREFIX_PATH /usr/lib/llvm-22)
find_package(MLIR QUIET CONFIG)
quench_require(MLIR_FOUND "MLIR 22" libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools libzstd-dev)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "Quench needs MLIR 22, but found ${LLVM_PACKAGE_VERSION} in ${MLIR_DIR}")
endif()
find_package(Threads REQUIRED)

# MLIR's static targets name the shared LLVM, and LLVMSupport names libraries that go unused here.
foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
  if(libraries)
    list(TRANSFORM libraries REPLACE "^LLVM$" "LLVMSupport")
    set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${libraries}")
  endif()
endforeach()
set_target_properties(LLVMSupport PROPERTIES
  INTERFACE_LINK_LIBRARIES "LLVMDemangle;Threads::Threads;${CMAKE_DL_LIBS};z;zstd")

add_library(quench_mlir INTERFACE)
target_include_directories(quench_mlir SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_link_libraries(quench_mlir INTERFACE
  MLIRIR MLIRFuncDialect MLIRParser MLIRPass MLIRTransforms MLIRBytecodeWriter)

# quench_tablegen(TARGET SOURCE OUTPUT flags...) generates <folder>/OUTPUT before TARGET is built.
function(quench_tablegen target source output)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  set(path ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
  file(GLOB definitions ${CMAKE_CURRENT_SOURCE_DIR}/*.td)
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR} --write-if-changed
      ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${path}
    DEPENDS ${definitions})
  target_sources(${target} PRIVATE ${path})
endfunction()

# Lets a library use the precompiled header of quench_ir, which takes a file that includes MLIR from
# 6 s to about 1 s. Rewriting IR is not hot code, so it is also optimized lightly.
function(quench_use_ir_header target)
  target_compile_options(${target} PRIVATE -O1)
  target_precompile_headers(${target} REUSE_FROM quench_ir)
endfunction()
