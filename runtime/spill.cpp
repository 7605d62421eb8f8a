#include "runtime/spill.h"

namespace quench::runtime {

Spill::Spill(const artifact::Program& program)
    : program_(program), lastReaders_(program.graph.values.size()) {
  for (uint32_t node = 0; node < program.graph.nodes.size(); ++node) {
    for (const ops::ValueId input : program.graph.nodes[node].inputs) {
      lastReaders_[input] = node;
    }
  }
}

void Spill::add(uint32_t first, uint32_t end) {
  std::erase_if(live_, [&](const auto& block) { return lastReaders_[block.second] < first; });
  for (uint32_t node = first; node < end; ++node) {
    for (const ops::ValueId result : program_.graph.nodes[node].outputs) {
      if (program_.memory.placements[result].isTransient() &&
          (node + 1 == end || outlives(result, end))) {
        place(result);
      }
    }
  }
}

void Spill::place(ops::ValueId id) {
  const auto sizeOf = [&](ops::ValueId value) {
    return roundUp(std::max<int64_t>(program_.graph.typeOf(value).byteSize(), 1),
                   artifact::kAlignment);
  };
  int64_t offset = 0;
  for (auto next = live_.begin(); next != live_.end() && next->first < offset + sizeOf(id);
       ++next) {
    offset = next->first + sizeOf(next->second);
  }
  live_[offset] = id;
  offsets_[id] = offset;
  bytes_ = std::max(bytes_, offset + sizeOf(id));
}

std::byte* Spill::addressOf(ops::ValueId id, std::byte* memory) const {
  const auto found = offsets_.find(id);
  return found == offsets_.end() ? nullptr : memory + found->second;
}

}  // namespace quench::runtime
