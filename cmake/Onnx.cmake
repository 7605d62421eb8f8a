# Defines quench_onnx_proto (the messages alone) and quench_onnx (the whole library), and sets
# onnx_folder to a folder of the package that they come from.
#
# Debian's libonnx is too old for today's exporters. An installed ONNX 1.22 is used if there is one;
# otherwise the library is built from the C++ sources inside the Python package.

find_package(Protobuf QUIET)
quench_require(Protobuf_FOUND Protobuf libprotobuf-dev protobuf-compiler)
quench_require(Protobuf_PROTOC_EXECUTABLE protoc protobuf-compiler)

find_package(ONNX 1.22 QUIET CONFIG)
if(ONNX_FOUND)
  add_library(quench_onnx_proto ALIAS ONNX::onnx_proto)
  add_library(quench_onnx ALIAS ONNX::onnx)
  set(onnx_folder ${ONNX_DIR})
  return()
endif()

execute_process(
  COMMAND ${Python3_EXECUTABLE} -c
    "import importlib.metadata as m; d = m.distribution('onnx'); print(d.version, d.locate_file(''), sep=';', end='')"
  OUTPUT_VARIABLE onnx_package ERROR_QUIET)
if(NOT onnx_package MATCHES "^1\\.22\\.[^;]*;(.*)$")
  message(FATAL_ERROR "ONNX 1.22 was not found. Run scripts/setup, or:\n"
    "  ${Python3_EXECUTABLE} -m pip install onnx==1.22.0")
endif()
set(onnx_root ${CMAKE_MATCH_1})
set(onnx_folder ${onnx_root}/onnx/defs)
set(onnx_generated ${PROJECT_BINARY_DIR}/onnx-generated)
file(MAKE_DIRECTORY ${onnx_generated})

foreach(name onnx-ml onnx-operators-ml onnx-data)
  set(stem ${onnx_generated}/onnx/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND protobuf::protoc -I ${onnx_root} --cpp_out ${onnx_generated} onnx/${name}.proto
    DEPENDS ${onnx_root}/onnx/${name}.proto)
  list(APPEND onnx_messages ${stem}.pb.cc)
endforeach()

add_library(quench_onnx_proto STATIC ${onnx_messages})
target_include_directories(quench_onnx_proto SYSTEM PUBLIC ${onnx_generated} ${onnx_root})
target_compile_definitions(quench_onnx_proto PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_link_libraries(quench_onnx_proto PUBLIC protobuf::libprotobuf-lite)

file(GLOB_RECURSE onnx_sources RELATIVE ${onnx_root} ${onnx_root}/onnx/*.cc)
list(FILTER onnx_sources EXCLUDE REGEX "/test/|/version_converter/|cpp2py_export")
list(TRANSFORM onnx_sources PREPEND ${onnx_root}/)
add_library(quench_onnx STATIC EXCLUDE_FROM_ALL ${onnx_sources})
target_link_libraries(quench_onnx PUBLIC quench_onnx_proto)
# Instrumenting it would take longer than all of Quench. Without a sanitizer's options, ccache finds
# the objects of the default build.
foreach(target quench_onnx_proto quench_onnx)
  get_target_property(options ${target} COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "sanitize|frame-pointer|^-[gO]1$")
  set_target_properties(${target} PROPERTIES COMPILE_OPTIONS "${options}")
endforeach()
# Almost all of it is schema registration, which runs once and is slow to optimize.
target_compile_options(quench_onnx PRIVATE -O1 -w)
target_compile_definitions(quench_onnx PRIVATE __ONNX_NO_DOC_STRINGS)
