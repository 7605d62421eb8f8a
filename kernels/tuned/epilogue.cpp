#include "kernels/tuned/epilogue.h"

namespace quench::kernels::tuned {

Epilogue::Epilogue(const ops::Rescale* rescale, Stages stages)
    : finish_(finishOf(rescale)), resultIndex_(rescale ? 4 : 3) {
  size_t operand = resultIndex_ + 1;
  for (const Stage* stage : stages) {
    if (stage == stages.front() && stage->isClamp) {
      finish_.low = stage->parameters.finish.low;
      finish_.high = stage->parameters.finish.high;
    } else {
      passes_.push_back({stage, operand});
    }
    operand += stage->operandCount;
  }
}

void Epilogue::bind(Operands operands) {
  using enum Stage::Access;
  columns_ = operands[resultIndex_].columns();
  for (Pass& pass : passes_) {
    pass.isFlat = true;
    const auto locate = [&](size_t index, Stage::Access access) {
      const Operand& operand = operands[index];
      const Position position{index, access == matrix ? operand.pitchBytes() : 0,
                              access == matrix || access == row ? operand.elementBytes() : 0};
      pass.isFlat = pass.isFlat && position.rowStep == columns_ * position.columnStep;
      return position;
    };
    for (size_t input = 0; input < 2; ++input) {
      pass.inputs[input] = locate(pass.firstOperand + input, pass.stage->inputs[input]);
    }
    pass.result = locate(pass.firstOperand + pass.stage->operandCount - 1, matrix);
  }
}

void Epilogue::apply(const Call& call, Range rows, Range columns) const {
  const auto address = [&](const Position& at) {
    return call.data[at.operand] + rows.begin * at.rowStep + columns.begin * at.columnStep;
  };
  const auto input = [&](const Position& at) {
    return MapInput{address(at), at.rowStep, at.columnStep == 0};
  };
  for (const Pass& pass : passes_) {
    const int64_t joined = pass.isFlat && columns.size() == columns_ ? rows.size() : 1;
    pass.stage->function({{input(pass.inputs[0]), input(pass.inputs[1])},
                          {address(pass.result), pass.result.rowStep},
                          joined > 1 ? 1 : rows.size(),
                          joined * columns.size()},
                         pass.stage->parameters);
  }
}

}  // namespace quench::kernels::tuned
