#include "kernels/tuned/epilogue.h"

namespace quench::kernels::tuned {
namespace {

/// Whether the second stage is a clamp, and is all that needs the result of the first.
bool startsWithClamp(Stages stages) {
  if (stages.size() < 2 || stages[0].isKept) {
    return false;
  }
  const auto readsFirst = [&](const Stage& stage) {
    return std::ranges::count(stage.node->inputs, stages[0].node->outputs[0]) > 0;
  };
  const Mapping::Role role = stages[1].mapping->role;
  return (role == Mapping::Role::clamp || role == Mapping::Role::limit) && readsFirst(stages[1]) &&
         std::ranges::none_of(stages.subspan(2), readsFirst);
}

}  // namespace

Epilogue::Epilogue(size_t inputs, const ops::Rescale* rescale, Stages stages)
    : Epilogue(inputs, finishOf(rescale), stages, startsWithClamp(stages) ? 2 : 1) {}

Epilogue::Epilogue(size_t inputs, Stages stages) : Epilogue(inputs, finishOf(nullptr), stages, 1) {}

Epilogue::Epilogue(size_t inputs, const Finish& finish, Stages stages, size_t given)
    : finish_(finish),
      resultIndex_(inputs),
      isKept_(stages.empty() || stages[given - 1].isKept),
      // A clamp has two operands.
      keptIndex_(inputs + 2 * (given - 1)),
      chain_(stages, given) {
  if (given > 1) {
    finish_.low = stages[1].mapping->parameters.finish.low;
    finish_.high = stages[1].mapping->parameters.finish.high;
  }
}

void Epilogue::bind(Operands operands, int64_t tileRows, int64_t tileColumns) {
  const Operand& result = operands[keptIndex_];
  elementBytes_ = result.elementBytes();
  pitch_ = isKept_ ? result.pitchBytes() : std::min(tileColumns, result.columns()) * elementBytes_;
  tileBytes_ = isKept_ ? 0 : roundUp(std::min(tileRows, result.rows()) * pitch_, kCacheLine);
  const size_t lastAxis = std::max<size_t>(result.shape.size(), 1) - 1;
  chainBytes_ = chain_.passCount() > 0 ? chain_.bind(operands, lastAxis) : 0;
}

int64_t Epilogue::placeScratchAfter(int64_t bytes) {
  scratchOffset_ = scratchBytes() > 0 ? roundUp(bytes, kCacheLine) : bytes;
  return scratchOffset_ + scratchBytes();
}

}  // namespace quench::kernels::tuned
