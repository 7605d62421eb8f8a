#include "codegen/memory_plan.h"

#include <algorithm>

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

#include "codegen/aliasing.h"
#include "codegen/arena.h"

namespace quench::codegen {
namespace {

void layOut(artifact::Program& program, std::span<const ops::ValueId> copied) {
  assignBuffers(program, copied);
  const std::vector<ops::Interval> lifetimes = artifact::bufferLifetimes(program);
  std::vector<artifact::Buffer*> inArena;
  std::vector<ArenaRequest> requests;
  for (const auto& [buffer, lifetime] : llvm::zip(program.memory.buffers, lifetimes)) {
    if (buffer.home == artifact::Home::arena) {
      inArena.push_back(&buffer);
      requests.push_back({buffer.size, lifetime});
    }
  }
  const ArenaLayout layout = layOutArena(requests);
  program.memory.arenaBytes = layout.size;
  for (const auto& [buffer, offset] : llvm::zip(inArena, layout.offsets)) {
    buffer->location = offset;
  }
}

}  // namespace

/// A concat whose parts are views takes all its room from the first of them on. Where that leaves
/// much of the arena idle, the largest ones are tried as copies.
void planMemory(artifact::Program& program) {
  constexpr double kMostSlack = 1.1;
  constexpr size_t kMostTrials = 8;
  std::vector<ops::ValueId> concats;
  for (const ops::Node& node : program.graph.nodes) {
    if (std::holds_alternative<ops::Concat>(node.op)) {
      concats.push_back(node.outputs[0]);
    }
  }
  std::ranges::sort(concats, {}, [&](ops::ValueId id) {
    return std::pair(-program.graph.typeOf(id).byteSize(), id);
  });
  std::vector<ops::ValueId> copied;
  layOut(program, copied);
  for (const ops::ValueId concat : llvm::ArrayRef(concats).take_front(kMostTrials)) {
    // Alignment alone can take a tenth of a tiny arena.
    const int64_t idle = program.memory.arenaBytes - kMostSlack * artifact::liveBytes(program);
    if (idle <= artifact::kAlignment) {
      return;
    }
    artifact::MemoryPlan before = program.memory;
    copied.push_back(concat);
    layOut(program, copied);
    if (program.memory.arenaBytes >= before.arenaBytes) {
      copied.pop_back();
      program.memory = std::move(before);
    }
  }
}

}  // namespace quench::codegen
