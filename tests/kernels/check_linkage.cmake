# An object of microkernels may define its `install` function and nothing else. Any other external
# symbol, such as an inline function, could be the copy that the linker keeps for callers on any CPU.
if(NOT OBJECTS)
  message(FATAL_ERROR "there are no objects to check")
endif()
foreach(object IN LISTS OBJECTS)
  execute_process(COMMAND ${NM} --extern-only --defined-only --demangle ${object}
    OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "[^\n]* ___asan_globals_registered\n" "" symbols "${symbols}")
  if(NOT symbols MATCHES "^[0-9a-f]+ T void quench::kernels::install[A-Za-z]+<[^\n]*\n$")
    message(FATAL_ERROR "${object} defines more than its install function:\n${symbols}")
  endif()
endforeach()
