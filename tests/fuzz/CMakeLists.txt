# quench_fuzz_target(NAME libraries...) builds targets/NAME.cpp, and adds the test fuzz.NAME, which
# replays the files of inputs/NAME. With the fuzz preset it also builds the fuzzer, fuzz_NAME.
function(quench_fuzz_target name)
  add_library(quench_fuzz_${name} OBJECT targets/${name}.cpp)
  quench_own_target(quench_fuzz_${name})
  target_compile_options(quench_fuzz_${name} PRIVATE -O1)
  target_link_libraries(quench_fuzz_${name} PUBLIC quench_base ${ARGN})

  add_executable(replay_${name})
  target_link_libraries(replay_${name} PRIVATE quench_fuzz_${name} quench_replay_main)
  add_test(NAME fuzz.${name} COMMAND replay_${name} ${CMAKE_CURRENT_SOURCE_DIR}/inputs/${name})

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

quench_fuzz_target(artifact quench_exercise)

if(NOT QUENCH_BUILD_COMPILER)
  return()
endif()

# What the compiler reads.
