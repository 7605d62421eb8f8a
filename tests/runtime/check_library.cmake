# The shared library exports the C API alone, needs only the system's C and C++ libraries, and is
# under 2 MB.
execute_process(COMMAND ${NM} --dynamic --defined-only ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "[0-9a-f]+ (T quench_[a-z_]+@@|A [A-Z_0-9.]+@@|A )QUENCH_[0-9.]+\n" "" strays "${symbols}")
if(NOT symbols MATCHES quench_session_run OR NOT strays STREQUAL "")
  message(FATAL_ERROR "${LIBRARY} should export exactly the C API, but has:\n${symbols}")
endif()

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${LIBRARY} RESOLVED_DEPENDENCIES_VAR needed)
list(FILTER needed EXCLUDE REGEX "/(lib(c|m|dl|gcc_s|pthread|stdc\\+\\+)|ld-[^/]*)\\.so[.0-9]*$")
if(needed)
  message(FATAL_ERROR "${LIBRARY} needs ${needed}")
endif()

execute_process(COMMAND ${STRIP} -o stripped.so ${LIBRARY} COMMAND_ERROR_IS_FATAL ANY)
file(SIZE stripped.so size)
if(size GREATER 2000000)
  message(FATAL_ERROR "${LIBRARY} has grown to ${size} bytes, stripped")
endif()
