# Only FlatBuffers' headers are used, so the runtime links no library for it.
find_path(QUENCH_FLATBUFFERS_INCLUDE flatbuffers/flatbuffers.h)
find_program(QUENCH_FLATC flatc)
quench_require(QUENCH_FLATBUFFERS_INCLUDE FlatBuffers libflatbuffers-dev)
quench_require(QUENCH_FLATC flatc flatbuffers-compiler)

set(generated ${PROJECT_BINARY_DIR}/generated/artifact)
add_custom_command(
  OUTPUT ${generated}/schema_generated.h
  COMMAND ${QUENCH_FLATC} --cpp --scoped-enums -o ${generated} ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs
  DEPENDS schema.fbs)

quench_library(artifact LEAN PUBLIC quench_ops)
target_sources(quench_artifact PRIVATE ${generated}/schema_generated.h)
target_include_directories(quench_artifact SYSTEM PRIVATE ${QUENCH_FLATBUFFERS_INCLUDE})

# Only the checksum passes over the weights. The rest counts towards the runtime's size.
target_compile_options(quench_artifact PRIVATE -Os)
set_source_files_properties(container.cpp PROPERTIES COMPILE_OPTIONS -O3)
set_source_files_properties(reader.cpp PROPERTIES
  COMPILE_DEFINITIONS QUENCH_VERSION="${PROJECT_VERSION}")
