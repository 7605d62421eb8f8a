#include "kernels/instruction_set.h"

#include <cstdlib>

#include "base/inline_vector.h"
#include "base/named_enum.h"

namespace quench::kernels {

/// What QUENCH_ISA may say, in the order of InstructionSet.
QUENCH_NAMED_ENUM(Cap, portable, avx2, avx512);

namespace {

/// This may be called only on a CPU that has the instructions.
template <InstructionSet kSet>
Microkernels assemble(const char* name) {
  Microkernels table{};
  table.name = name;
  installFloatProducts<kSet>(table);
  installIntegerProducts<kSet>(table);
  installDepthwise<kSet>(table);
  installWinograd<kSet>(table);
  installElementwise<kSet>(table);
  installFormulas<kSet>(table);
  installReductions<kSet>(table);
  installRows<kSet>(table);
  installSequences<kSet>(table);
  installMovement<kSet>(table);
  return table;
}

InlineVector<Microkernels, 3> detect() {
  InlineVector<Microkernels, 3> sets{assemble<InstructionSet::portable>("portable")};
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("f16c")) {
    return sets;
  }
  sets.push_back(assemble<InstructionSet::avx2>("avx2"));
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    Microkernels widest = assemble<InstructionSet::avx512>("avx512");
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
  QUENCH_ASSIGN(const Cap cap, within(parseEnum<Cap>(name), "QUENCH_ISA"));
  return &sets[std::min(static_cast<size_t>(cap), sets.size() - 1)];
}

}  // namespace quench::kernels
