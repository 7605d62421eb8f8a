find_package(nlohmann_json QUIET CONFIG)
find_package(CLI11 QUIET CONFIG)
quench_require(nlohmann_json_FOUND nlohmann-json nlohmann-json3-dev)
quench_require(CLI11_FOUND CLI11 libcli11-dev)

quench_library(driver EXCLUDE "^(cli|opt)/"
  PUBLIC quench_artifact quench_data quench_quantization quench_runtime quench_targets
    quench_transforms
  PRIVATE quench_codegen quench_frontend quench_golden quench_reference quench_simulator
    nlohmann_json::nlohmann_json quench_micro)
quench_use_ir_header(quench_driver)
set_source_files_properties(
  compile/build.cpp compile/export.cpp formats/bytecode.cpp split/part_maker.cpp PROPERTIES
  COMPILE_DEFINITIONS QUENCH_VERSION="${PROJECT_VERSION}")

# These pass over every element of every layer.
set_source_files_properties(
  compare/channel_meter.cpp compare/histogram_pair.cpp compare/metrics.cpp execution/rounding.cpp
  PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O3;-fno-math-errno")

# quench_embed_text(FOLDER files...) makes each file a string literal, in driver/FOLDER/NAME.inc.
function(quench_embed_text folder)
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME name)
    file(READ ${path} contents)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/driver/${folder}/${name}.inc
      CONTENT [[R"embedded(@contents@)embedded"]] @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  endforeach()
endfunction()
quench_embed_text(report report/page.html)
quench_embed_text(plugin_template
  plugin_template/manifest.json plugin_template/plugin.c plugin_template/project.cmake
  ../plugin/quench_plugin.h ../plugin/quench_region.h)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(quench ${cli_sources})
quench_own_target(quench)
target_compile_options(quench PRIVATE -O1)
target_compile_definitions(quench PRIVATE QUENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(quench PRIVATE quench_driver CLI11::CLI11)

add_executable(quench-opt opt/main.cpp)
quench_own_target(quench-opt)
target_compile_options(quench-opt PRIVATE -O1)
target_link_libraries(quench-opt PRIVATE quench_driver MLIROptLib LLVMRemarks)
