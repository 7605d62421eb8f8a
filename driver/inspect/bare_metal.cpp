#include "driver/inspect/bare_metal.h"

#include "micro/loader.h"
#include "ops/cpu.h"

namespace quench::driver {

bool isMicrocontroller(std::string_view cpu) {
  const ops::Cpu* found = ops::findCpu(cpu);
  return found && found->isMicrocontroller();
}

Status checkRunsOnBareMetal(std::string_view artifact) {
  micro::Fault fault;
  QUENCH_TRY(micro::load({artifact.data(), artifact.size(), quench_micro_all_kernels}, fault));
  return {};
}

std::optional<BareMetalMemory> bareMetalMemoryOf(const Inspection& inspection) {
  if (!isMicrocontroller(inspection.cpu)) {
    return std::nullopt;
  }
  BareMetalMemory memory{.arena = inspection.arenaBytes, .stack = QUENCH_MICRO_STACK_SIZE};
  for (const auto* ports : {&inspection.inputs, &inspection.outputs}) {
    for (const PortSummary& port : *ports) {
      memory.ports += port.type.byteSize();
    }
  }
  return memory;
}

}  // namespace quench::driver
