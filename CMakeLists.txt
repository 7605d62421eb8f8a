cmake_minimum_required(VERSION 3.25)
project(Quench VERSION 0.1.0 LANGUAGES C CXX)

option(QUENCH_BUILD_COMPILER "Build the compiler and simulator as well as the runtime" ON)
option(QUENCH_BUILD_TESTS "Build the tests" ON)
option(QUENCH_WARNINGS_AS_ERRORS "Fail the build on any warning" OFF)
set(QUENCH_SANITIZERS "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Settings)
include(Targets)

add_subdirectory(base)
add_subdirectory(ops)
add_subdirectory(artifact)
add_subdirectory(kernels)

if(QUENCH_BUILD_COMPILER)
  include(Python)
  include(Onnx)
  include(Mlir)
  add_subdirectory(simulator)
  add_subdirectory(ir)
endif()

if(QUENCH_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
