# What the simulator and the compiler need: the reference kernels and the rules that tuned kernels
# share with them.
file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cpp)
add_library(quench_reference STATIC ${reference_sources} packing.cpp resize_taps.cpp)
quench_own_target(quench_reference)
target_link_libraries(quench_reference PUBLIC quench_ops)
target_compile_options(quench_reference PRIVATE -O2 -fno-exceptions -fno-rtti)

# What the runtime adds.
add_library(quench_kernels STATIC fallback.cpp kernel.cpp)
quench_own_target(quench_kernels)
target_link_libraries(quench_kernels PUBLIC quench_reference)
target_compile_options(quench_kernels PRIVATE -fno-exceptions -fno-rtti)
