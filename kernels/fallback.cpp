#include "kernels/fallback.h"

#include <vector>

#include "kernels/reference/reference.h"
#include "ops/tensor.h"

namespace quench::kernels {
namespace {

/// The reference takes dense tensors, so pitched ones pass through scratch.
class FallbackTask final : public Task {
 public:
  FallbackTask(const ops::Node& node, const std::byte* plainWeights)
      : op_(node.op),
        plainWeights_(plainWeights),
        scratchOffsets_(node.inputs.size() + node.outputs.size()),
        inputs_(node.inputs.size()),
        outputs_(node.outputs.size()) {}

  Demand bind(Operands operands, const Team&) override {
    operands_ = operands;
    int64_t scratchBytes = 0;
    for (size_t index = 0; index < operands.size(); ++index) {
      const Operand& operand = operands[index];
      scratchOffsets_[index] = operand.isDense() ? kInPlace : scratchBytes;
      if (!operand.isDense()) {
        scratchBytes += roundUp(operand.size() * operand.elementBytes(), kCacheLine);
      }
      if (index < inputs_.size()) {
        inputs_[index] = {operand.element, operand.shape};
      } else {
        outputs_[index - inputs_.size()] = {operand.element, operand.shape};
      }
    }
    return {1, scratchBytes};
  }

  Status run(const Call& call) const override {
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const Operand& input = operands_[index];
      inputs_[index].data = denseAddress(call, index);
      if (scratchOffsets_[index] != kInPlace) {
        copyRows(input, call.data[index], input.pitch, denseAddress(call, index), input.columns());
      }
    }
    if (plainWeights_) {
      inputs_[1].data = plainWeights_;
    }
    for (size_t index = 0; index < outputs_.size(); ++index) {
      outputs_[index].data = denseAddress(call, inputs_.size() + index);
    }
    QUENCH_TRY(reference::run(op_, inputs_, outputs_));
    for (size_t index = inputs_.size(); index < operands_.size(); ++index) {
      const Operand& output = operands_[index];
      if (scratchOffsets_[index] != kInPlace) {
        copyRows(output, denseAddress(call, index), output.columns(), call.data[index],
                 output.pitch);
      }
    }
    return {};
  }

 private:
  static constexpr int64_t kInPlace = -1;

  std::byte* denseAddress(const Call& call, size_t index) const {
    return scratchOffsets_[index] == kInPlace ? call.data[index]
                                              : call.scratch + scratchOffsets_[index];
  }

  const ops::Op& op_;
  const std::byte* plainWeights_;
  Operands operands_;
  std::vector<int64_t> scratchOffsets_;
  // The task has one part, so only one thread at a time fills in the addresses.
  mutable std::vector<ops::TensorView> inputs_;
  mutable std::vector<ops::MutableTensorView> outputs_;
};

class FallbackKernel final : public Kernel {
 public:
  FallbackKernel(const ops::Graph& graph, const ops::Node& node) : node_(node) {
    if (!ops::hasWeights(node.op)) {
      return;
    }
    const ops::Value& weights = graph.values[node.inputs[1]];
    if (weights.constant && !weights.constant->layout.isPlain()) {
      plainWeights_.resize(weights.type.byteSize());
      ops::convertLayout(weights.type.element, ops::extentsOf(weights.type.shape),
                         weights.constant->layout, weights.constant->bytes, {}, plainWeights_);
    }
  }

  std::string_view name() const override { return "reference"; }

  std::unique_ptr<Task> createTask(Stages) const override {
    return std::make_unique<FallbackTask>(node_,
                                          plainWeights_.empty() ? nullptr : plainWeights_.data());
  }

 private:
  const ops::Node& node_;
  std::vector<std::byte> plainWeights_;
};

}  // namespace

std::unique_ptr<Kernel> prepareFallback(const ops::Graph& graph, const ops::Node& node) {
  return std::make_unique<FallbackKernel>(graph, node);
}

}  // namespace quench::kernels
