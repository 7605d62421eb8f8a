# quench_fuzz_target(NAME [LOADER] [DAMAGE] libraries...) builds targets/NAME.cpp, and adds the test
# fuzz.NAME, which replays the files of inputs/NAME. With the fuzz preset it also builds the fuzzer,
# fuzz_NAME. LOADER has scripts/test-sanitized run the test. With DAMAGE the test also cuts and
# changes each input at every byte, which only a fast target can afford.
function(quench_fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "LOADER;DAMAGE" "" "")
  add_library(quench_fuzz_${name} OBJECT targets/${name}.cpp)
  quench_own_target(quench_fuzz_${name})
  target_compile_options(quench_fuzz_${name} PRIVATE -O1)
  target_link_libraries(quench_fuzz_${name} PUBLIC quench_base ${arg_UNPARSED_ARGUMENTS})

  add_executable(replay_${name})
  target_link_libraries(replay_${name} PRIVATE quench_fuzz_${name} quench_replay_main)
  set(arguments ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})
  if(arg_DAMAGE)
    list(APPEND arguments --damage)
  endif()
  add_test(NAME fuzz.${name} COMMAND replay_${name} ${arguments})
  if(arg_LOADER)
    set_tests_properties(fuzz.${name} PROPERTIES LABELS loader)
    add_dependencies(loader_tests replay_${name})
  endif()

  if(QUENCH_SANITIZERS MATCHES fuzzer)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE quench_fuzz_${name} quench_fuzzer_main)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endif()
endfunction()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(fuzzers)
foreach(main replay fuzzer)
  add_library(quench_${main}_main OBJECT mains/${main}.cpp)
  quench_own_target(quench_${main}_main)
  target_compile_options(quench_${main}_main PRIVATE -O1)
endforeach()

add_library(quench_exercise STATIC support/exercise.cpp support/mutation.cpp)
quench_own_target(quench_exercise)
target_compile_options(quench_exercise PRIVATE -O1)
target_link_libraries(quench_exercise PUBLIC quench_runtime quench_kernels)

# damage_test.cpp damages these inputs.
quench_fuzz_target(artifact LOADER quench_exercise)
quench_fuzz_target(dimension LOADER DAMAGE quench_ops)
quench_fuzz_target(golden LOADER DAMAGE quench_exercise quench_golden_runner)
quench_fuzz_target(region LOADER DAMAGE quench_exercise quench_plugin)
quench_fuzz_target(program_cache LOADER DAMAGE quench_runtime)
quench_fuzz_target(runtime_options LOADER DAMAGE quench_golden_runner quench_kernels)
quench_fuzz_target(system_files LOADER DAMAGE quench_runtime)

set(toy_npu_sources compiler.c driver.c hardware.c)
list(TRANSFORM toy_npu_sources PREPEND ${PROJECT_SOURCE_DIR}/examples/toy-npu/)
add_library(quench_toy_npu STATIC ${toy_npu_sources})
target_link_libraries(quench_toy_npu PUBLIC quench_plugin)
# The linter sees these sources through standalone_sources.
set_target_properties(quench_toy_npu PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
quench_fuzz_target(toy_npu_blob LOADER DAMAGE quench_exercise quench_toy_npu)

if(QUENCH_BUILD_OPENCL)
  quench_fuzz_target(opencl_blob LOADER quench_exercise quench_opencl_plans)
  quench_fuzz_target(opencl_cache LOADER DAMAGE quench_opencl_plans)
endif()

if(NOT QUENCH_BUILD_COMPILER)
  return()
endif()

quench_fuzz_target(micro LOADER DAMAGE quench_exercise quench_micro)

# What the compiler reads.
quench_fuzz_target(arrays quench_data)
quench_fuzz_target(images quench_data z)
quench_fuzz_target(labels quench_data)
quench_fuzz_target(onnx quench_frontend)
quench_fuzz_target(ir quench_driver)
quench_fuzz_target(json quench_driver)
quench_fuzz_target(options quench_driver)
quench_fuzz_target(quantizer quench_driver)

# Only the fuzzer links it, but every build compiles it, and the linter sees it.
add_library(quench_model_mutation OBJECT support/model_mutation.cpp support/model_parts.cpp)
quench_own_target(quench_model_mutation)
target_compile_options(quench_model_mutation PRIVATE -O1 -fno-sanitize=all)
target_link_libraries(quench_model_mutation PUBLIC quench_data quench_frontend quench_onnx)
if(TARGET fuzz_onnx)
  target_link_libraries(fuzz_onnx PRIVATE quench_model_mutation)
endif()
