// Mutations that a FlatBuffer can survive. Most of libFuzzer's own move bytes, which none does.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quench::testing {

/// Changes a file with the header of an artifact.
size_t mutateContainer(uint8_t* data, size_t size, size_t mostSize, unsigned seed);

}  // namespace quench::testing

/// Makes a target use that in place of libFuzzer's mutations.
#define QUENCH_MUTATE_CONTAINERS                                                         \
  extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t mostSize, \
                                            unsigned seed) {                             \
    return quench::testing::mutateContainer(data, size, mostSize, seed);                 \
  }                                                                                      \
  static_assert(true)
