# How a folder becomes a target, and how a dependency is found.

# quench_require(VARIABLE WHAT DEBIAN_PACKAGE...) stops, with the line that installs the dependency,
# unless the variable that its search set is true.
function(quench_require variable what)
  if(NOT ${variable})
    list(JOIN ARGN " " packages)
    message(FATAL_ERROR
      "${what} was not found. Run scripts/setup, or:\n  sudo apt-get install ${packages}")
  endif()
endfunction()

# Applies the project's warnings and include paths to one of its own targets.
function(quench_own_target target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${QUENCH_WARNINGS_AS_ERRORS}>:-Werror>)
endfunction()

# quench_library(NAME [LEAN] [EXCLUDE regex] [PUBLIC libraries...] [PRIVATE libraries...]) builds
# the sources below the current folder as quench_NAME. LEAN marks code that the runtime links, which
# does without exceptions and RTTI.
function(quench_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg LEAN EXCLUDE "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  add_library(quench_${name} STATIC ${sources})
  quench_own_target(quench_${name})
  target_link_libraries(quench_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(arg_LEAN)
    target_compile_options(quench_${name} PRIVATE -fno-exceptions -fno-rtti)
  endif()
endfunction()
