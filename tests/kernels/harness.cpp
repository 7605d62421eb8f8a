#include "tests/kernels/harness.h"

#include <map>

#include <gmock/gmock.h>

#include "kernels/choice.h"
#include "kernels/instruction_set.h"
#include "tests/support/guarded_memory.h"

namespace quench::testing {
namespace {

using kernels::Operand;

/// A tensor in guarded memory, with a random pitch unless it is a constant.
struct Placed {
  Operand operand;
  GuardedMemory memory;

  Placed(WorkedGraph& worked, const ops::Value& value)
      : operand(operandOf(worked, value)),
        memory(value.constant ? std::ssize(value.constant->bytes) : footprint(),
               worked.oneOf({GuardedMemory::Against::start, GuardedMemory::Against::end,
                             GuardedMemory::Against::end})) {}

  static Operand operandOf(WorkedGraph& worked, const ops::Value& value) {
    Operand operand{value.type.element, ops::extentsOf(value.type.shape)};
    operand.pitch = operand.columns() + (value.constant ? 0 : worked.oneOf({0, 0, 1, 16}));
    return operand;
  }

  int64_t footprint() const {
    return std::max<int64_t>((operand.rows() - 1) * operand.pitch + operand.columns(), 0) *
           operand.elementBytes();
  }

  /// Takes the elements out, and leaves the initial fill in their place.
  ops::Tensor extract() const {
    ops::Tensor dense(operand.element, operand.shape);
    kernels::copyRows(operand, memory.data(), operand.pitch, dense.mutableView().data,
                      operand.columns());
    const std::vector<std::byte> fill(operand.columns() * operand.elementBytes(),
                                      GuardedMemory::kFill);
    kernels::copyRows(operand, fill.data(), 0, memory.data(), operand.pitch);
    return dense;
  }
};

double sqnrOf(const ops::Tensor& actual, const ops::Tensor& expected) {
  double signal = 0;
  double noise = 0;
  for (int64_t index = 0; index < actual.size(); ++index) {
    const double value = expected.as<float>()[index];
    signal += value * value;
    noise += std::pow(actual.as<float>()[index] - value, 2);
  }
  return noise == 0 ? std::numeric_limits<double>::max() : 10 * std::log10(signal / noise);
}

/// The operands of all the graph's ops, each of which overwrites the result of the one before.
class Layout {
 public:
  explicit Layout(WorkedGraph& worked)
      : result(worked, worked.graph.values[worked.graph.nodes[0].outputs[0]]) {
    std::map<ops::ValueId, const Placed*> places;
    for (const ops::Node& node : worked.graph.nodes) {
      places[node.outputs[0]] = &result;
      for (const ops::ValueId id : node.inputs) {
        if (!places.contains(id)) {
          places[id] = &place(worked, id);
        }
        add(*places[id]);
      }
      add(result);
    }
  }

  Placed result;
  std::vector<Operand> operands;
  std::vector<std::byte*> addresses;

 private:
  const Placed& place(WorkedGraph& worked, ops::ValueId id) {
    const ops::Value& value = worked.graph.values[id];
    const Placed& placed = inputs_.emplace_back(worked, value);
    if (value.constant) {
      std::ranges::copy(value.constant->bytes, placed.memory.data());
    } else {
      kernels::copyRows(placed.operand, worked.tensors[id].view().data, placed.operand.columns(),
                        placed.memory.data(), placed.operand.pitch);
    }
    return placed;
  }

  void add(const Placed& placed) {
    operands.push_back(placed.operand);
    addresses.push_back(placed.memory.data());
  }

  std::deque<Placed> inputs_;
};

/// Binds the one task again and again, as a change of shapes would.
void expectTaskAgrees(WorkedGraph& worked, kernels::Task& task, double leastSqnr) {
  const ops::Tensor& expected = worked.tensors[worked.graph.nodes.back().outputs[0]];
  const Layout layout(worked);
  for (int threads = 1; threads <= 3; ++threads) {
    SCOPED_TRACE(text(threads, " threads"));
    const kernels::Demand demand = task.bind(layout.operands, {.threads = threads, .grain = 1});
    ASSERT_LE(demand.parts, threads);
    const GuardedMemory scratch(roundUp(demand.scratchBytes, kernels::kCacheLine));
    for (int part = demand.parts; part-- > 0;) {
      ASSERT_TRUE(task.run({layout.addresses.data(), part, scratch.data()}).ok());
    }
    const ops::Tensor actual = layout.result.extract();
    if (std::isinf(leastSqnr)) {
      ASSERT_TRUE(sameValues(actual, expected));
    } else {
      ASSERT_GE(sqnrOf(actual, expected), leastSqnr);
    }
    const std::span<const std::byte> rest = layout.result.memory.bytes();
    ASSERT_EQ(std::ranges::count(rest, GuardedMemory::kFill), std::ssize(rest))
        << "it wrote between the rows of its result";
  }
}

}  // namespace

void expectKernelAgrees(WorkedGraph& worked, std::string_view family, double leastSqnr) {
  for (const kernels::Microkernels& microkernels : kernels::availableInstructionSets()) {
    SCOPED_TRACE(
        text(microkernels.name, " on ", worked.graph.typesOf(worked.graph.nodes[0].inputs)));
    std::vector<std::unique_ptr<kernels::Kernel>> prepared;
    std::vector<const kernels::Stage*> stages;
    for (const ops::Node& node : worked.graph.nodes) {
      prepared.push_back(kernels::prepare(worked.graph, node, microkernels));
      if (prepared.size() > 1) {
        stages.push_back(prepared.back()->asStage());
        ASSERT_TRUE(prepared[0]->takesStages() && stages.back());
      }
    }
    ASSERT_THAT(text(prepared[0]->name(), ' '), ::testing::HasSubstr(text(family, ' ')));
    expectTaskAgrees(worked, *prepared[0]->createTask(stages), leastSqnr);
  }
}

ops::Rescale randomRescale(WorkedGraph& worked, size_t inputs, InlineVector<float, 2> scales) {
  ops::Rescale rescale{.scales = scales};
  while (rescale.inputZeroPoints.size() < inputs) {
    rescale.inputZeroPoints.push_back(worked.zeroPoint());
  }
  if (worked.between(0, 3) == 0) {
    rescale.outputType = ops::ElementType::f32;
  } else {
    rescale.outputZeroPoint = worked.zeroPoint();
  }
  return rescale;
}

}  // namespace quench::testing
