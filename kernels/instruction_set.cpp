#include "kernels/instruction_set.h"

#include <cstdlib>

#include "base/inline_vector.h"
#include "base/named_enum.h"

namespace quench::kernels {

/// Each includes the one before it.
QUENCH_NAMED_ENUM(InstructionSet, portable, avx2, avx512);

namespace {

InlineVector<Microkernels, 3> detect() {
  InlineVector<Microkernels, 3> sets{portableMicrokernels()};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    return sets;
  }
  sets.push_back(avx2Microkernels());
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    Microkernels widest = avx512Microkernels();
    if (!__builtin_cpu_supports("avx512vbmi")) {
      widest.lookUpBytes = sets.back().lookUpBytes;
    }
    sets.push_back(widest);
  }
#endif
  return sets;
}

}  // namespace

std::span<const Microkernels> availableInstructionSets() {
  static const auto sets = detect();
  return sets;
}

Result<const Microkernels*> chooseInstructionSet() {
  const std::span<const Microkernels> sets = availableInstructionSets();
  const char* name = std::getenv("QUENCH_ISA");
  if (!name || *name == '\0') {
    return &sets.back();
  }
  QUENCH_ASSIGN(const InstructionSet cap, within(parseEnum<InstructionSet>(name), "QUENCH_ISA"));
  return &sets[std::min(static_cast<size_t>(cap), sets.size() - 1)];
}

}  // namespace quench::kernels
