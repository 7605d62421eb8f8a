# Each instruction set's object may define its table and nothing else. Any other external symbol,
# such as an inline function, could be the copy that the linker keeps for callers on any CPU.
foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} --extern-only --defined-only --demangle ${object}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[^\n]* ___asan_globals_registered\n" "" symbols "${symbols}")
  if(NOT symbols MATCHES "^[0-9a-f]+ T quench::kernels::[a-z0-9]+Microkernels\\(\\)\n$")
    message(FATAL_ERROR "${object} defines more than its table:\n${symbols}")
  endif()
endforeach()
