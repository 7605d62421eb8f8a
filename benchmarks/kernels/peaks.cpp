// The most multiply-accumulates that one core can do: loops of independent products, with every
// operand in a register. They are assembly, so that no compiler can fold them.
#include "benchmarks/kernels/rate.h"

#if defined(__x86_64__)

namespace quench::benchmarks {
namespace {

/// Enough to cover a latency of five cycles on two pipes.
constexpr int kAccumulators = 12;
/// Enough to hide the cost of the benchmark's own loop.
constexpr int kRepeats = 16;

/// Defines a benchmark that does `step` for each accumulator, whose number the step writes as `\i`.
/// Registers 12 to 15 are free for factors and temporaries. All start at zero, which keeps
/// subnormal numbers away.
#define QUENCH_PEAK_LOOP(name, macsPerStep, step)                                        \
  void name(benchmark::State& state) {                                                   \
    asm volatile("vzeroall" ::: QUENCH_VECTOR_REGISTERS);                                \
    while (state.KeepRunning()) {                                                        \
      asm volatile(".rept %c0\n.irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" step "\n.endr\n.endr" \
                   :                                                                     \
                   : "i"(kRepeats)                                                       \
                   : QUENCH_VECTOR_REGISTERS);                                           \
    }                                                                                    \
    asm volatile("vzeroall" ::: QUENCH_VECTOR_REGISTERS);                                \
    reportRate(state, (macsPerStep) * kAccumulators * kRepeats);                         \
  }
#define QUENCH_VECTOR_REGISTERS                                                            \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
      "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

QUENCH_PEAK_LOOP(floatsAvx2, 8, R"(vfmadd231ps %%ymm14, %%ymm15, %%ymm\i)")
QUENCH_PEAK_LOOP(floatsAvx512, 16, R"(vfmadd231ps %%zmm14, %%zmm15, %%zmm\i)")
// The usual sequence, which sums only two products in 16 bits. A kernel that sums more can beat it.
QUENCH_PEAK_LOOP(bytesAvx2, 32, R"(vpmaddubsw %%ymm14, %%ymm15, %%ymm13
                                   vpmaddwd %%ymm12, %%ymm13, %%ymm13
                                   vpaddd %%ymm13, %%ymm\i, %%ymm\i)")
QUENCH_PEAK_LOOP(bytesAvxVnni, 32, R"(%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\i)")
QUENCH_PEAK_LOOP(bytesAvx512, 64, R"(vpdpbusd %%zmm14, %%zmm15, %%zmm\i)")

/// benchmarks/peaks.py reads the names.
bool registerPeaks() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    benchmark::RegisterBenchmark("peak/f32/avx2", floatsAvx2);
    benchmark::RegisterBenchmark("peak/int8/avx2", bytesAvx2);
  }
  if (__builtin_cpu_supports("avxvnni")) {
    benchmark::RegisterBenchmark("peak/int8/avxvnni", bytesAvxVnni);
  }
  if (__builtin_cpu_supports("avx512f")) {
    benchmark::RegisterBenchmark("peak/f32/avx512", floatsAvx512);
  }
  if (__builtin_cpu_supports("avx512vnni")) {
    benchmark::RegisterBenchmark("peak/int8/avx512", bytesAvx512);
  }
  return true;
}

[[maybe_unused]] const bool registered = registerPeaks();

}  // namespace
}  // namespace quench::benchmarks

#endif
