# The Python that holds ONNX's sources and runs the tests: the one from scripts/setup if there is one.

if(NOT Python3_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python3 QUIET COMPONENTS Interpreter)
quench_require(Python3_FOUND "Python 3" python3 python3-venv)
