#include "kernels/instruction_set.h"

#include <cstdlib>

#include <unistd.h>

#include "base/inline_vector.h"
#include "base/named_enum.h"

namespace quench::kernels {

/// What QUENCH_ISA may say, in the order of InstructionSet.
QUENCH_NAMED_ENUM(Cap, portable, avx2, avxvnni, avx512);

namespace {

int64_t secondLevelCacheBytes() {
  // The range of current cores. A larger cache is one that several share.
  constexpr int64_t kLeast = int64_t{256} << 10;
  constexpr int64_t kMost = int64_t{2} << 20;
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE); reported > 0) {
    return std::clamp(reported, kLeast, kMost);
  }
#endif
  return 2 * kLeast;
}

/// This may be called only on a CPU that has the instructions.
template <InstructionSet kSet>
Microkernels assemble(const char* name) {
  Microkernels table{};
  table.set = kSet;
  table.name = name;
  table.cacheBytes = secondLevelCacheBytes();
#ifdef __x86_64__
  table.hasOneIntegerMultiplier = __builtin_cpu_is("amdfam17h");  // Zen and Zen 2.
#endif
  installFloatProducts<kSet>(table);
  installIntegerProducts<kSet>(table);
  installWeights<kSet>(table);
  installFloatDepthwise<kSet>(table);
  installIntegerDepthwise<kSet>(table);
  installWinograd<kSet>(table);
  installElementwise<kSet>(table);
  installFormulas<kSet>(table);
  installReductions<kSet>(table);
  installRows<kSet>(table);
  installSequences<kSet>(table);
  installMovement<kSet>(table);
  return table;
}

InlineVector<Microkernels, 4> detect() {
#ifdef __x86_64__
  __builtin_cpu_init();
#endif
  InlineVector<Microkernels, 4> sets{assemble<InstructionSet::portable>("portable")};
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("f16c")) {
    return sets;
  }
  sets.push_back(assemble<InstructionSet::avx2>("avx2"));
  if (__builtin_cpu_supports("avxvnni")) {
    Microkernels fused = sets.back();
    fused.set = InstructionSet::avxvnni;
    fused.name = "avxvnni";
    installIntegerProducts<InstructionSet::avxvnni>(fused);
    installIntegerDepthwise<InstructionSet::avxvnni>(fused);
    sets.push_back(fused);
  }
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
  const auto isAllowed = [&](const Microkernels& table) {
    return table.set <= static_cast<InstructionSet>(cap);
  };
  return &sets[std::ranges::count_if(sets, isAllowed) - 1];
}

}  // namespace quench::kernels
