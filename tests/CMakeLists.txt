if(CMAKE_CROSSCOMPILING)
  # The installed libraries are for this machine, but their source comes with them.
  set(QUENCH_GTEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's source, for a cross build")
  set(INSTALL_GTEST OFF)
  add_subdirectory(${QUENCH_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL SYSTEM)
  foreach(library gtest gmock gmock_main)
    target_compile_options(${library} PRIVATE -O0 -w)
  endforeach()
else()
  find_package(GTest QUIET CONFIG)
  quench_require(GTest_FOUND GoogleTest libgtest-dev libgmock-dev)
endif()
include(GoogleTest)

# The programs whose tests have the label `loader`, which scripts/test-sanitized runs.
add_custom_target(loader_tests)

# quench_unit_tests(FOLDER [LOADER] libraries...) builds the GoogleTest sources of tests/FOLDER.
function(quench_unit_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg LOADER "" "")
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.c)
  add_executable(test_${folder} ${sources})
  quench_own_target(test_${folder})
  target_link_libraries(test_${folder} PRIVATE ${arg_UNPARSED_ARGUMENTS} GTest::gmock_main)
  target_compile_options(test_${folder} PRIVATE -O1)
  set_target_properties(test_${folder} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(arg_LOADER)
    set(label PROPERTIES LABELS loader)
    add_dependencies(loader_tests test_${folder})
  endif()
  gtest_discover_tests(test_${folder} TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST ${label})
endfunction()

quench_unit_tests(ops quench_ops)

quench_unit_tests(kernels quench_kernels)
# The integer kernels that many machines cannot run are tested through SIMDe as well.
function(quench_emulate set)
  set(target quench_emulated_${set})
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/kernels/vector/)
  add_library(${target} OBJECT ${ARGN})
  quench_own_target(${target})
  target_include_directories(${target} SYSTEM BEFORE PRIVATE kernels/emulation)
  target_compile_definitions(${target} PRIVATE
    QUENCH_TARGET=${set} QUENCH_EMULATED_AS=emulated_${set})
  # SIMDe casts floats that are out of range, for which the real instruction has a result.
  target_compile_options(${target} PRIVATE -O1 -fno-inline -Wno-psabi
    -fno-sanitize=float-cast-overflow)
  # The linter sees these sources through the real instruction sets.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(test_kernels PRIVATE ${target})
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_path(QUENCH_SIMDE simde/x86/avx512.h)
  quench_require(QUENCH_SIMDE SIMDe libsimde-dev)
  quench_emulate(avxvnni integer_depthwise.cpp integer_products.cpp)
  quench_emulate(avx512 integer_depthwise.cpp integer_products.cpp weights.cpp winograd.cpp)
endif()

add_test(NAME kernels.InstructionSetsShareNoCode
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    "-DOBJECTS=$<TARGET_PROPERTY:quench_microkernels,INTERFACE_SOURCES>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels/check_linkage.cmake)

quench_unit_tests(runtime quench_runtime quench_reference)
set(stub_plugins ${CMAKE_CURRENT_BINARY_DIR}/stub_plugins)
function(quench_stub_plugin name)
  set(target quench_stub_${name})
  add_library(${target} MODULE runtime/plugins/stub.c)
  target_link_libraries(${target} PRIVATE quench_plugin)
  target_compile_definitions(${target} PRIVATE STUB_NAME="${name}" ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME quench_${name} LIBRARY_OUTPUT_DIRECTORY ${stub_plugins})
  add_dependencies(test_runtime ${target})
endfunction()
quench_stub_plugin(stub STUB_ABI=1)
quench_stub_plugin(future STUB_ABI=2)
quench_stub_plugin(hidden STUB_ABI=1 QUENCH_PLUGIN_ENTRY=another_entry)
set_source_files_properties(runtime/plugins_test.cpp PROPERTIES
  COMPILE_DEFINITIONS QUENCH_STUB_PLUGINS="${stub_plugins}")
if(QUENCH_SANITIZERS)
  target_compile_definitions(test_runtime PRIVATE QUENCH_SANITIZED)
elseif(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME runtime.SharedLibraryIsSmallAndSelfContained
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DSTRIP=${CMAKE_STRIP}
      -DLIBRARY=$<TARGET_FILE:quench_runtime_shared>
      -P ${CMAKE_CURRENT_SOURCE_DIR}/runtime/check_library.cmake)
endif()

quench_unit_tests(golden quench_golden quench_reference)
target_sources(test_golden PRIVATE runtime/mock_device.cpp runtime/programs.cpp)
target_include_directories(test_golden SYSTEM PRIVATE ${QUENCH_FLATBUFFERS_INCLUDE})

add_subdirectory(fuzz)
quench_unit_tests(fuzz LOADER quench_exercise)
set_source_files_properties(fuzz/damage_test.cpp PROPERTIES
  COMPILE_DEFINITIONS QUENCH_FUZZ_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/fuzz")

if(NOT QUENCH_BUILD_COMPILER)
  return()
endif()

quench_unit_tests(artifact LOADER quench_runtime quench_simulator quench_reference)
target_include_directories(test_artifact SYSTEM PRIVATE ${QUENCH_FLATBUFFERS_INCLUDE})
quench_unit_tests(plugin quench_plugin quench_artifact quench_reference)
if(QUENCH_BUILD_OPENCL)
  add_subdirectory(opencl)
endif()
quench_unit_tests(codegen quench_codegen quench_reference)
quench_unit_tests(micro quench_micro quench_codegen quench_reference)
if(NOT QUENCH_SANITIZERS)
  add_subdirectory(micro/host_check)
endif()
quench_unit_tests(compatibility quench_micro quench_data quench_codegen quench_reference)
target_compile_definitions(test_compatibility PRIVATE
  QUENCH_FROZEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/compatibility/format1")
quench_unit_tests(targets quench_targets)
add_subdirectory(targets/mirror)
add_subdirectory(targets/negator)
quench_unit_tests(quantization quench_quantization)
quench_unit_tests(simulator quench_simulator quench_reference)
quench_unit_tests(data quench_data)
target_compile_definitions(test_data PRIVATE
  QUENCH_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/data/fixtures")

quench_unit_tests(frontend quench_frontend quench_data quench_onnx)
target_compile_definitions(test_frontend PRIVATE
  QUENCH_OPERATORS_PAGE="${PROJECT_SOURCE_DIR}/docs/operators.md")

# Tests build these as a user would. Here they get the project's warnings, and the linter sees them.
file(GLOB standalone_sources CONFIGURE_DEPENDS
  ../examples/classify/*.c ../examples/toy-npu/*.c ../driver/plugin_template/*.c plugin/faulty/*.c
  install/abi0/*.c)
add_library(standalone_sources OBJECT ${standalone_sources})
quench_own_target(standalone_sources)
target_include_directories(standalone_sources PRIVATE ../plugin ../runtime)
target_compile_options(standalone_sources PRIVATE -O0)

# quench_folders_with(VARIABLE PATTERN) lists the folders here that hold a file matching PATTERN.
function(quench_folders_with variable pattern)
  file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${pattern})
  list(TRANSFORM folders REPLACE "/.*" "")
  list(REMOVE_DUPLICATES folders)
  set(${variable} ${folders} PARENT_SCOPE)
endfunction()

find_program(QUENCH_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR})
quench_require(QUENCH_LIT lit llvm-22-tools)
quench_folders_with(lit_folders *.mlir)
foreach(folder IN LISTS lit_folders)
  add_test(NAME ${folder}.lit
    COMMAND ${QUENCH_LIT} --verbose --param build=${PROJECT_BINARY_DIR}
      --param llvm_tools=${LLVM_TOOLS_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
endforeach()

quench_folders_with(pytest_folders test_*.py)
if(NOT TARGET quench_python)
  list(REMOVE_ITEM pytest_folders python tuner)
endif()
# The cross build has no sanitizers, and an Arm machine runs those kernels itself.
if(QUENCH_SANITIZERS OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(REMOVE_ITEM pytest_folders arm)
endif()
foreach(folder IN LISTS pytest_folders)
  add_test(NAME ${folder}.pytest
    COMMAND ${Python3_EXECUTABLE} -m pytest --quiet tests/${folder}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  # A folder in which no test ran, such as that of the real models without them, shows as skipped.
  set_tests_properties(${folder}.pytest PROPERTIES
    ENVIRONMENT QUENCH_BUILD=${PROJECT_BINARY_DIR}
    SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
endforeach()

if(arm IN_LIST pytest_folders)
  include(arm/tests.cmake)
endif()
