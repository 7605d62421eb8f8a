// The counter that all microbenchmarks of products report.
#pragma once

#include <cstdint>

#include <benchmark/benchmark.h>

namespace quench::benchmarks {

/// Adds the counter `GMAC`: billions of multiply-accumulates in a second.
inline void reportRate(benchmark::State& state, int64_t macsPerIteration) {
  state.counters["GMAC"] = {static_cast<double>(macsPerIteration) * 1e-9,
                            benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace quench::benchmarks
