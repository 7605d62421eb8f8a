find_package(Threads REQUIRED)

quench_library(runtime LEAN PUBLIC quench_artifact
  PRIVATE quench_kernels Threads::Threads ${CMAKE_DL_LIBS})

# The kernels do the work, and GCC's -O3 would mostly add to the size.
target_compile_options(quench_runtime PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>:-O2>)

# These do nothing that takes time in a run, and count towards the runtime's size.
set_source_files_properties(affinity.cpp device.cpp fast_memory.cpp loaded_regions.cpp model.cpp
  model_options.cpp plugin_calls.cpp plugins.cpp processors.cpp program_cache.cpp region_task.cpp
  words.cpp workspace.cpp PROPERTIES COMPILE_OPTIONS -Oz)
set_source_files_properties(quench.cpp PROPERTIES COMPILE_OPTIONS -Os
  COMPILE_DEFINITIONS QUENCH_VERSION="${PROJECT_VERSION}")

# libquench_runtime.so, which exports the C API and nothing else.
add_library(quench_runtime_shared SHARED quench.h)
target_link_libraries(quench_runtime_shared PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,quench_runtime>")
target_include_directories(quench_runtime_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_options(quench_runtime_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(quench_runtime_shared PROPERTIES
  OUTPUT_NAME quench_runtime
  LINKER_LANGUAGE CXX
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Templates give many functions the same code, which some linkers can keep once.
include(CheckLinkerFlag)
check_linker_flag(CXX LINKER:--icf=safe QUENCH_LINKER_FOLDS_CODE)
if(QUENCH_LINKER_FOLDS_CODE)
  target_link_options(quench_runtime_shared PRIVATE LINKER:--icf=safe)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64"
    AND NOT CMAKE_SHARED_LINKER_FLAGS MATCHES fuse-ld)
  # GNU ld cannot, which takes GCC's build past 2 MB. Debian 12's binutils have gold as well.
  set(with_gold -fuse-ld=gold LINKER:--icf=safe)
  check_linker_flag(CXX "${with_gold}" QUENCH_GOLD_FOLDS_CODE)
  if(QUENCH_GOLD_FOLDS_CODE)
    target_link_options(quench_runtime_shared PRIVATE ${with_gold})
  endif()
endif()
