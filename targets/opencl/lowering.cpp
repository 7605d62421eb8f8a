#include "targets/opencl/lowering.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace quench::opencl {
namespace {

struct Rule {
  std::string_view kind;
  void (*lower)(Builder&, const quench_op&);
  /// Whether its f32 results are among its operands' elements, or it sees to subnormals itself.
  bool onlyMoves = false;
};

template <auto Lower, auto Kind>
void as(Builder& builder, const quench_op& op) {
  Lower(builder, op, Kind);
}

/// The manifest names the same ops.
constexpr Rule kRules[] = {
    {"conv", lowerWeighted},
    {"conv_transpose", lowerWeighted},
    {"linear", lowerWeighted},
    {"matmul", lowerMatMul},
    {"max_pool", as<lowerPool, reduce_max>},
    {"average_pool", as<lowerPool, reduce_mean>},
    {"reduce_sum", as<lowerReduce, reduce_sum>},
    {"reduce_mean", as<lowerReduce, reduce_mean>},
    {"reduce_min", as<lowerReduce, reduce_min>},
    {"reduce_max", as<lowerReduce, reduce_max>},
    {"add", as<lowerBinary, binary_add>},
    {"sub", as<lowerBinary, binary_sub>},
    {"mul", as<lowerBinary, binary_mul>},
    {"div", as<lowerBinary, binary_div>},
    {"min", as<lowerBinary, binary_min>},
    {"max", as<lowerBinary, binary_max>},
    {"prelu", as<lowerBinary, binary_prelu>},
    {"abs", as<lowerUnary, unary_abs>},
    {"neg", as<lowerUnary, unary_neg>},
    {"clamp", as<lowerUnary, unary_clamp>},
    {"floor", as<lowerUnary, unary_floor>},
    {"ceil", as<lowerUnary, unary_ceil>},
    {"round", as<lowerUnary, unary_round>},
    {"reciprocal", as<lowerUnary, unary_reciprocal>},
    {"exp", as<lowerUnary, unary_exp>},
    {"tanh", as<lowerUnary, unary_tanh>},
    {"sigmoid", as<lowerUnary, unary_sigmoid>},
    {"silu", as<lowerUnary, unary_silu>},
    {"gelu", as<lowerUnary, unary_gelu>},
    {"gelu_tanh", as<lowerUnary, unary_gelu_tanh>},
    {"elu", as<lowerUnary, unary_elu>},
    {"leaky_relu", as<lowerUnary, unary_leaky_relu>},
    {"hard_sigmoid", as<lowerUnary, unary_hard_sigmoid>},
    {"hard_swish", as<lowerUnary, unary_hard_swish>},
    {"lookup", lowerLookup},
    {"dequantize", lowerDequantize},
    {"quantize", lowerQuantize, true},
    {"resize", lowerResize, true},
    {"reshape", lowerReshape, true},
    {"transpose", lowerTranspose, true},
    {"slice", lowerSlice, true},
    {"broadcast", lowerBroadcast, true},
    {"concat", lowerConcat, true},
    {"pad", lowerPad, true},
};

void lower(Builder& builder, const quench_op& op) {
  const Rule* rule = std::ranges::find(kRules, op.kind, &Rule::kind);
  require(rule != std::end(kRules), std::string("it has no kernel for ") + op.kind);
  const quench_tensor input = quench_op_input(&op, 0);
  if (op.fixed_order && !rule->onlyMoves && quench_tensor_is(&input, "f32")) {
    builder.needSubnormals(op);
  }
  rule->lower(builder, op);
}

WindowAxis narrow(const quench_window& window) {
  constexpr int64_t kMost = int64_t{1} << 28;
  const auto isWithin = [](int64_t value, int64_t least) {
    return value >= least && value <= kMost;
  };
  const bool fits = isWithin(window.input, 1) && isWithin(window.output, 1) &&
                    isWithin(window.size, 1) && isWithin(window.stride, 1) &&
                    isWithin(window.dilation, 1) && isWithin(window.pad_before, -kMost) &&
                    isWithin(window.pad_after, -kMost);
  require(fits && window.output * window.stride <= kMost && window.size * window.dilation <= kMost,
          "its window reaches beyond 2^28 elements");
  const auto cast = [](int64_t value) { return static_cast<int>(value); };
  return {cast(window.input),    cast(window.output),   cast(window.size),
          cast(window.stride),   cast(window.dilation), cast(window.pad_before),
          cast(window.pad_after)};
}

}  // namespace

std::array<quench_tensor, 2> checkedEnds(const quench_op& op) {
  constexpr int64_t kLongestAxis = int64_t{1} << 24;
  const std::array ends{quench_op_input(&op, 0), quench_op_output(&op, 0)};
  expect(ends[0].rank == ends[1].rank);
  for (const quench_tensor& tensor : ends) {
    checkTensor(tensor);
    require(std::ranges::max(tensor.shape) <= kLongestAxis, "it has an axis of over 2^24 elements");
  }
  return ends;
}

int64_t extentOf(const quench_tensor& tensor, uint32_t first, uint32_t end) {
  return std::accumulate(tensor.shape + std::min(first, end), tensor.shape + end, int64_t{1},
                         std::multiplies());
}

void extend(Walk& walk, int64_t extent, int64_t firstStride, int64_t secondStride) {
  if (extent == 1) {
    return;
  }
  const int last = walk.rank - 1;
  if (last < 0 || walk.firstStrides[last] != extent * firstStride ||
      walk.secondStrides[last] != extent * secondStride) {
    walk.extents[walk.rank++] = 1;
  }
  walk.extents[walk.rank - 1] *= static_cast<int>(extent);
  walk.firstStrides[walk.rank - 1] = static_cast<int>(firstStride);
  walk.secondStrides[walk.rank - 1] = static_cast<int>(secondStride);
}

Walk broadcastWalk(const quench_tensor& result, const quench_tensor& first,
                   const quench_tensor& second, uint32_t rank) {
  Walk walk{};
  for (uint32_t axis = 0; axis < rank; ++axis) {
    const auto stride = [&](const quench_tensor& operand) {
      // A scalar, such as a quantize's scale, has no axes at all.
      if (operand.count == 1) {
        return int64_t{0};
      }
      expect(operand.rank == result.rank);
      expect(operand.shape[axis] == 1 || operand.shape[axis] == result.shape[axis]);
      return operand.shape[axis] == 1 ? 0 : strideOf(operand, axis);
    };
    extend(walk, result.shape[axis], stride(first), stride(second));
  }
  return walk;
}

std::array<WindowAxis, 2> windowOf(const quench_op& op) {
  const quench_tensor input = quench_op_input(&op, 0);
  const quench_tensor result = quench_op_output(&op, 0);
  require(input.rank == 3 || input.rank == 4, "its windows have one or two dimensions");
  expect(result.rank == input.rank && result.shape[0] == input.shape[0]);
  expect(quench_op_integers(&op, "strides").count == input.rank - 2);
  const std::string_view padding = quench_op_text(&op, "padding");
  require(padding == "given" || padding == "same_upper" || padding == "same_lower",
          "it has no such padding");
  // An axis that the op lacks has size 1.
  return {narrow(quench_op_window(&op, input.rank == 4 ? 0 : 1)),
          narrow(quench_op_window(&op, input.rank - 3))};
}

Plan makePlan(const quench_region& region, const std::vector<Schedule>& schedules) {
  Builder builder(region);
  for (uint32_t index = 0; index < region.op_count; ++index) {
    try {
      if (builder.begin(index, schedules[index])) {
        lower(builder, quench_region_op(&region, index));
      }
    } catch (Declined& declined) {
      declined.op = index + 1;
      throw;
    }
  }
  return builder.finish();
}

}  // namespace quench::opencl
