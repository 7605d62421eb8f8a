# A sanitizer's checks make these sources slow to optimize.
set(optimization -O2)
if(QUENCH_SANITIZERS)
  set(optimization -O1)
endif()

# What the simulator and the compiler need: the reference kernels and the rules that tuned kernels
# share with them.
file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cpp)
add_library(quench_reference STATIC ${reference_sources} packing.cpp resize_taps.cpp)
quench_own_target(quench_reference)
target_link_libraries(quench_reference PUBLIC quench_ops)
target_compile_options(quench_reference PRIVATE ${optimization} -fno-exceptions -fno-rtti)

# quench_microkernels(SET [SMALL] SOURCES sources... FLAGS flags...) compiles families of
# microkernels for one instruction set, with SMALL for size. Only these objects get its flags.
add_library(quench_microkernels INTERFACE)
function(quench_microkernels set)
  cmake_parse_arguments(PARSE_ARGV 1 arg SMALL "" "SOURCES;FLAGS")
  set(target quench_${set})
  add_library(${target} OBJECT ${arg_SOURCES})
  quench_own_target(${target})
  target_compile_definitions(${target} PRIVATE QUENCH_TARGET=${set})
  # The loops that should be unrolled say so.
  target_compile_options(${target} PRIVATE
    ${arg_FLAGS} ${optimization} -fno-unroll-loops -fno-exceptions -fno-rtti)
  if(arg_SMALL)
    target_compile_options(${target} PRIVATE -Os -fno-asynchronous-unwind-tables)
  elseif(CMAKE_CXX_COMPILER_ID MATCHES Clang AND NOT QUENCH_SANITIZERS)
    # A tile stays in registers only if all that touches it is inlined. GCC's `flatten` does that,
    # but Clang's goes just one call deep. With a sanitizer's checks it would take minutes.
    target_compile_options(${target} PRIVATE "SHELL:-mllvm -inline-threshold=100000")
  endif()
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND QUENCH_SANITIZERS)
    # Without that inlining, some loops that ask to be unrolled have no constant length.
    target_compile_options(${target} PRIVATE -Wno-pass-failed)
  endif()
  target_sources(quench_microkernels INTERFACE $<TARGET_OBJECTS:${target}>)
endfunction()

file(GLOB families CONFIGURE_DEPENDS vector/*.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Every such CPU has NEON, so only QUENCH_ISA chooses these.
  quench_microkernels(portable SMALL SOURCES ${families})
  # NEON has its own products and depthwise convolutions.
  list(FILTER families EXCLUDE REGEX "_(products|depthwise)\\.cpp$")
  file(GLOB own CONFIGURE_DEPENDS neon/*.cpp)
  # These keep a tile's sums in registers. GCC's first scheduling pass moves loads up until they no
  # longer fit, and Clang would pass their address to a call on an unlikely path.
  set(no_spills $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>
    $<$<CXX_COMPILER_ID:Clang>:-mllvm=-inline-cold-callsite-threshold=100000>)
  quench_microkernels(neon SOURCES ${families} ${own} FLAGS ${no_spills})
  quench_microkernels(dotprod SOURCES dotprod/integer_depthwise.cpp dotprod/integer_products.cpp
    FLAGS ${no_spills} -march=armv8.2-a+dotprod)
  quench_microkernels(i8mm SOURCES i8mm/integer_products.cpp
    FLAGS ${no_spills} -march=armv8.2-a+dotprod+i8mm)
elseif(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  quench_microkernels(portable SOURCES ${families})
else()
  # Only an x86 CPU from before AVX2 runs these, and it waits on the maths library anyway.
  quench_microkernels(portable SMALL SOURCES ${families})
  # AVX2 has its own integer products and depthwise convolutions.
  list(TRANSFORM families REPLACE "/vector/(integer_[a-z]+\\.cpp)$" "/avx2/\\1" OUTPUT_VARIABLE own)
  quench_microkernels(avx2 SOURCES ${own} FLAGS -mavx2 -mfma -mf16c)
  quench_microkernels(avxvnni SOURCES vector/integer_depthwise.cpp vector/integer_products.cpp
    FLAGS -mavx2 -mfma -mf16c -mavxvnni)
  quench_microkernels(avx512 SOURCES ${families} FLAGS -mfma -mf16c
    -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni -mprefer-vector-width=512)
  if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
    # This pass splits `vpdpwssd` in two to shorten a chain of sums, of which a tile has plenty.
    set_source_files_properties(vector/integer_depthwise.cpp vector/integer_products.cpp PROPERTIES
      COMPILE_OPTIONS "-mllvm=-x86-machine-combiner=false")
  else()
    # GCC 12 warns a thousand times of the undefined vectors in its own AVX-512 header.
    target_compile_options(quench_avx512 PRIVATE -Wno-maybe-uninitialized -Wno-uninitialized)
  endif()
endif()

# What the runtime adds.
file(GLOB tuned_sources CONFIGURE_DEPENDS tuned/*.cpp)
add_library(quench_kernels STATIC
  ${tuned_sources} choice.cpp fallback.cpp instruction_set.cpp kernel.cpp pages.cpp)
quench_own_target(quench_kernels)
target_link_libraries(quench_kernels PUBLIC quench_reference PRIVATE quench_microkernels)
target_compile_options(quench_kernels PRIVATE ${optimization} -fno-exceptions -fno-rtti)
