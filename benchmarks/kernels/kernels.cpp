// Times the kernel that the runtime would choose for single ops of typical shapes, on one thread
// and on each instruction set that the CPU has. Names are OP/PRECISION/INSTRUCTION_SET.
#include <functional>
#include <memory>

#include "benchmarks/kernels/rate.h"
#include "kernels/choice.h"
#include "kernels/instruction_set.h"
#include "tests/support/worked_graph.h"

namespace quench::benchmarks {
namespace {

using enum ops::ElementType;
using ops::ElementType;
using ops::Extents;
using testing::WorkedGraph;

/// Adds one op on activations of the given type, and gives its multiply-accumulates, if any.
using Builder = std::function<int64_t(WorkedGraph&, ElementType)>;

std::optional<ops::Rescale> rescaleFor(ElementType element, size_t inputs, size_t scales) {
  if (element == f32) {
    return std::nullopt;
  }
  return ops::Rescale{InlineVector<int32_t, 2>(inputs, -3), InlineVector<float, 2>(scales, 0.5F)};
}

ops::Window sameSize(int64_t stride) {
  ops::Window window = ops::Window::dense(2);
  window.strides = {stride, stride};
  window.padding = ops::Padding::same_upper;
  return window;
}

int64_t addWeighted(WorkedGraph& worked, const ops::Op& op, ops::ValueId input,
                    const Extents& weights) {
  const ops::ValueId result = worked.applyWeighted(op, input, weights);
  return worked.tensors[result].size() * (ops::elementCount(weights) / weights[0]);
}

struct Convolution {
  int64_t side = 0;
  int64_t inputs = 0;
  int64_t outputs = 0;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t groups = 1;

  int64_t operator()(WorkedGraph& worked, ElementType element) const {
    return addWeighted(worked, ops::Conv{sameSize(stride), groups, rescaleFor(element, 1, 0)},
                       worked.input(element, {1, side, side, inputs}),
                       {outputs, size, size, inputs / groups});
  }
};

Convolution depthwise(int64_t side, int64_t channels, int64_t size, int64_t stride) {
  return {side, channels, channels, size, stride, channels};
}

Builder linear(int64_t rows, int64_t inputs, int64_t outputs) {
  return [=](WorkedGraph& worked, ElementType element) {
    return addWeighted(worked, ops::Linear{rescaleFor(element, 1, 0)},
                       worked.input(element, {rows, inputs}), {outputs, inputs});
  };
}

/// An op without weights, on inputs of these shapes.
Builder plain(const std::function<ops::Op(ElementType)>& op, const std::vector<Extents>& shapes,
              int64_t macs = 0) {
  return [=](WorkedGraph& worked, ElementType element) {
    std::vector<ops::ValueId> inputs;
    inputs.reserve(shapes.size());
    for (const Extents& shape : shapes) {
      inputs.push_back(worked.input(element, shape));
    }
    worked.apply(op(element), inputs);
    return macs;
  };
}

int64_t layerNorm(WorkedGraph& worked, ElementType element) {
  worked.apply(ops::Norm{},
               {worked.input(element, {197, 768}), worked.constant(worked.noise(f32, {768})),
                worked.constant(worked.noise(f32, {768}))});
  return 0;
}

struct Case {
  std::string_view name;
  Builder build;
  std::vector<ElementType> elements = {f32, i8};
};

/// The shapes are those of layers in ResNet, MobileNet, BERT and ViT.
std::vector<Case> allCases() {
  const auto matMul = [](ElementType element) { return ops::MatMul{rescaleFor(element, 2, 1)}; };
  const auto add = [](ElementType element) {
    return ops::Binary{ops::BinaryKind::add, rescaleFor(element, 2, 2)};
  };
  const auto maxPool = [](ElementType) {
    return ops::Pool{ops::PoolKind::max, {3, 3}, sameSize(2)};
  };
  const auto gelu = [](ElementType) { return ops::Unary{ops::UnaryKind::gelu}; };
  const auto softmax = [](ElementType) { return ops::Softmax{2}; };
  const auto attention = [](ElementType) { return ops::Attention{0.125F}; };
  const Extents map{1, 56, 56, 64};
  const Extents heads{1, 12, 197, 64};
  return {
      {"stem_7x7", Convolution{224, 3, 64, 7, 2}},
      {"stem_3x3", Convolution{224, 3, 32, 3, 2}},
      {"conv_3x3_large_map", Convolution{56, 64, 64, 3}},
      {"conv_3x3_small_map", Convolution{7, 512, 512, 3}},
      {"conv_3x3_strided", Convolution{28, 128, 256, 3, 2}},
      {"pointwise_narrow", Convolution{112, 16, 96}},
      {"pointwise_wide", Convolution{14, 1024, 256}},
      {"depthwise_3x3", depthwise(56, 144, 3, 1)},
      {"depthwise_3x3_strided", depthwise(112, 96, 3, 2)},
      {"depthwise_5x5", depthwise(14, 480, 5, 1)},
      {"linear_tokens", linear(128, 384, 1536)},
      {"linear_one_row", linear(1, 2048, 1000)},
      {"matmul", plain(matMul, {{12, 128, 32}, {12, 32, 128}}, 12 * 128 * 32 * 128)},
      {"add", plain(add, {map, map})},
      {"max_pool", plain(maxPool, {{1, 112, 112, 64}})},
      {"attention",
       plain(attention, {heads, heads, heads}, 2 * 197 * ops::elementCount(heads)),
       {f32}},
      {"gelu", plain(gelu, {{128, 1536}}), {f32}},
      {"softmax", plain(softmax, {{12, 128, 128}}), {f32}},
      {"layer_norm", layerNorm, {f32}},
  };
}

/// Bytes that start on a cache line, as they do in an arena.
class Buffer {
 public:
  explicit Buffer(int64_t size) : lines_(size / kernels::kCacheLine + 1) {}
  explicit Buffer(std::span<const std::byte> bytes) : Buffer(std::ssize(bytes)) {
    std::ranges::copy(bytes, data());
  }

  std::byte* data() { return reinterpret_cast<std::byte*>(lines_.data()); }

 private:
  struct alignas(kernels::kCacheLine) Line {
    std::byte bytes[kernels::kCacheLine];
  };
  std::vector<Line> lines_;
};

/// One op with its operands. It is built when first timed, since the reference computes its result.
class Problem {
 public:
  Problem(Builder build, ElementType element) : build_(std::move(build)), element_(element) {}

  void time(benchmark::State& state, const kernels::Microkernels& microkernels) {
    if (worked_.graph.nodes.empty()) {
      build();
    }
    const auto kernel = kernels::prepare(worked_.graph, worked_.graph.nodes[0], microkernels);
    const std::unique_ptr<kernels::Task> task = kernel->createTask({});
    Buffer scratch(task->bind(operands_, {}).scratchBytes);
    while (state.KeepRunning()) {
      if (!task->run({addresses_.data(), 0, scratch.data()}).ok()) {
        state.SkipWithError("the kernel failed");
        break;
      }
    }
    state.SetLabel(std::string(kernel->name()));
    if (macs_ > 0) {
      reportRate(state, macs_);
    } else {
      state.SetItemsProcessed(state.iterations() * operands_.back().size());
    }
  }

 private:
  void build() {
    // As in compiled models, where only floats that feed integers keep their order.
    worked_.fixedOrder = false;
    macs_ = build_(worked_, element_);
    worked_.packWeights();
    const ops::Node& node = worked_.graph.nodes[0];
    for (const ops::ValueId id : node.inputs) {
      place(id);
    }
    place(node.outputs[0]);
  }

  void place(ops::ValueId id) {
    ops::Value& value = worked_.graph.values[id];
    kernels::Operand& operand =
        operands_.emplace_back(value.type.element, ops::extentsOf(value.type.shape));
    operand.pitch = operand.columns();
    const std::span<const std::byte> bytes =
        value.constant ? value.constant->bytes : worked_.tensors[id].view().bytes();
    addresses_.push_back(buffers_.emplace_back(bytes).data());
    if (value.constant) {
      value.constant->bytes = {addresses_.back(), bytes.size()};
    }
  }

  Builder build_;
  ElementType element_;
  WorkedGraph worked_;
  int64_t macs_ = 0;
  std::vector<kernels::Operand> operands_;
  std::deque<Buffer> buffers_;
  std::vector<std::byte*> addresses_;
};

void registerKernels() {
  for (const Case& each : allCases()) {
    for (const ElementType element : each.elements) {
      const auto problem = std::make_shared<Problem>(each.build, element);
      for (const kernels::Microkernels& microkernels : kernels::availableInstructionSets()) {
        const std::string name =
            text(each.name, element == f32 ? "/f32/" : "/int8/", microkernels.name);
        benchmark::RegisterBenchmark(name.c_str(), [problem,
                                                    &microkernels](benchmark::State& state) {
          problem->time(state, microkernels);
        })->Unit(benchmark::kMicrosecond);
      }
    }
  }
}

}  // namespace
}  // namespace quench::benchmarks

int main(int argc, char** argv) {
  quench::benchmarks::registerKernels();
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
    return 2;
  }
  benchmark::RunSpecifiedBenchmarks();
}
