# What the simulator and the compiler need: the reference kernels and the rules that tuned kernels
# share with them.
file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cpp)
add_library(quench_reference STATIC ${reference_sources} packing.cpp resize_taps.cpp)
quench_own_target(quench_reference)
target_link_libraries(quench_reference PUBLIC quench_ops)
target_compile_options(quench_reference PRIVATE -O2 -fno-exceptions -fno-rtti)

# One object for each instruction set. Only these are compiled with its flags.
add_library(quench_microkernels OBJECT portable/microkernels.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(quench_microkernels PRIVATE avx2/microkernels.cpp avx512/microkernels.cpp)
  set_source_files_properties(avx2/microkernels.cpp PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(avx512/microkernels.cpp PROPERTIES COMPILE_OPTIONS
    "-mfma;-mavx512f;-mavx512bw;-mavx512dq;-mavx512vl;-mavx512vnni;-mprefer-vector-width=512")
endif()
quench_own_target(quench_microkernels)
# The loops that should be unrolled say so.
target_compile_options(quench_microkernels PRIVATE -O2 -fno-unroll-loops -fno-exceptions -fno-rtti)
if(CMAKE_CXX_COMPILER_ID MATCHES Clang AND NOT QUENCH_SANITIZERS)
  # A tile stays in registers only if all that touches it is inlined. GCC's `flatten` does that, but
  # Clang's goes just one call deep. With a sanitizer's checks it would take minutes to compile.
  target_compile_options(quench_microkernels PRIVATE "SHELL:-mllvm -inline-threshold=100000")
endif()

# What the runtime adds.
file(GLOB tuned_sources CONFIGURE_DEPENDS tuned/*.cpp)
add_library(quench_kernels STATIC
  ${tuned_sources} choice.cpp fallback.cpp instruction_set.cpp kernel.cpp)
quench_own_target(quench_kernels)
target_link_libraries(quench_kernels PUBLIC quench_reference PRIVATE quench_microkernels)
target_compile_options(quench_kernels PRIVATE -O2 -fno-exceptions -fno-rtti)
