set(generated ${PROJECT_BINARY_DIR}/generated/golden)
add_custom_command(
  OUTPUT ${generated}/schema_generated.h
  COMMAND ${QUENCH_FLATC} --cpp --scoped-enums -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs
  DEPENDS schema.fbs)

quench_library(golden LEAN EXCLUDE "^runner/" PUBLIC quench_runtime)
target_sources(quench_golden PRIVATE ${generated}/schema_generated.h)
target_include_directories(quench_golden SYSTEM PRIVATE ${QUENCH_FLATBUFFERS_INCLUDE})
target_compile_options(quench_golden PRIVATE -O1)

add_library(quench_golden_runner STATIC runner/report.cpp runner/request.cpp)
quench_own_target(quench_golden_runner)
target_include_directories(quench_golden_runner SYSTEM PRIVATE ${QUENCH_FLATBUFFERS_INCLUDE})
target_compile_options(quench_golden_runner PRIVATE -O1 -fno-exceptions -fno-rtti)
target_link_libraries(quench_golden_runner PUBLIC quench_golden)

# One file to copy to a device: the runtime is linked in.
add_executable(quench-replay runner/main.cpp)
quench_own_target(quench-replay)
target_compile_options(quench-replay PRIVATE -O1 -fno-exceptions -fno-rtti)
target_compile_definitions(quench-replay PRIVATE QUENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(quench-replay PRIVATE quench_golden_runner)
