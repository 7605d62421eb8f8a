#include "driver/plugin_check/sketch.h"

#include <algorithm>
#include <array>

#include "driver/plugin_check/attempt.h"
#include "driver/plugin_check/chooser.h"

namespace quench::driver::plugin_check {
namespace {

/// The reference kernels do this many multiply-adds in a fraction of a second.
constexpr int64_t kMostWork = int64_t{1} << 26;
/// Each attempt at a sketch makes all of its operands.
constexpr int64_t kMostOperands = 1024;
/// Enough results to show a fault of rounding, and few enough to be quick.
constexpr ops::Interval kUsualElements{48, 20'000};

ops::Extents extentsOf(const ops::Graph& graph, ops::ValueId id) {
  return ops::extentsOf(graph.typeOf(id).shape);
}

/// A window that lies wholly in the padding has no maximum or average, and ONNX forbids it.
bool hasEmptyWindow(const ops::Graph& graph, const ops::Node& node) {
  const auto* pool = std::get_if<ops::Pool>(&node.op);
  if (!pool) {
    return false;
  }
  for (const ops::WindowAxis& axis :
       ops::resolveWindow(pool->window, pool->size, extentsOf(graph, node.inputs[0]),
                          extentsOf(graph, node.outputs[0]))) {
    if (axis.source(0, axis.size - 1) < 0 || axis.source(axis.output - 1, 0) >= axis.input ||
        (axis.size > 1 && axis.dilation > axis.input)) {
      return true;
    }
  }
  return false;
}

int64_t largestTensor(const ops::Graph& graph) {
  int64_t most = 0;
  for (const ops::Value& value : graph.values) {
    most = std::max(most, ops::elementCount(ops::extentsOf(value.type.shape)));
  }
  return most;
}

bool isAffordable(const ops::Graph& graph, const ops::Node& node) {
  int64_t terms = 1;
  if (ops::hasWeights(node.op)) {
    const ops::Extents weights = extentsOf(graph, node.inputs[1]);
    terms = ops::elementCount(weights) / weights[0];
  } else if (const auto* pool = std::get_if<ops::Pool>(&node.op)) {
    terms = ops::elementCount(pool->size);
  } else if (ops::isOneOf<ops::MatMul>(node.op)) {
    terms = extentsOf(graph, node.inputs[0]).back();
  }
  return largestTensor(graph) <= kMostElements &&
         terms <= kMostWork / ops::elementCount(extentsOf(graph, node.outputs[0]));
}

bool hasUsualSize(const ops::Graph& graph, const ops::Node& node) {
  return ops::elementCount(extentsOf(graph, node.outputs[0])) >= kUsualElements.low &&
         largestTensor(graph) <= kUsualElements.high;
}

bool grants(const Wish& wish, const ops::Graph& graph, const ops::Node& node) {
  if (!targets::isNamed(graph, node, wish.entry.op) || hasEmptyWindow(graph, node)) {
    return false;
  }
  const std::optional<Pin>& pin = wish.pin;
  if (pin && std::ranges::count(targets::measure(pin->quantity, graph, node), pin->value) == 0) {
    return false;
  }
  return std::ranges::all_of(wish.entry.limits, [&](const targets::Limit& limit) {
    return std::ranges::all_of(targets::measure(limit.quantity, graph, node), [&](int64_t value) {
      return limit.allows(value) || (pin && pin->quantity == limit.quantity && pin->value == value);
    });
  });
}

}  // namespace

Result<ops::Graph> drawSketch(const Wish& wish, Random& random) {
  constexpr std::string_view kTooLarge = "it is too large to simulate";
  if (wish.pin) {
    const bool countsOperands = wish.pin->quantity == targets::Quantity::operands;
    QUENCH_REQUIRE(std::abs(wish.pin->value) <= (countsOperands ? kMostOperands : kMostElements),
                   kTooLarge);
  }
  // Later attempts try other sizes, for limits on the element count.
  constexpr std::array kStretches{1.0, 0.3, 1.0, 3.0, 1.0, 10.0};
  const size_t attempts = wish.input ? 40 : 2000;
  const size_t choosyAttempts = wish.input ? 10 : 100;
  std::optional<ops::Graph> found;
  bool wasTooLarge = false;
  for (size_t attempt = 0; attempt < (found ? choosyAttempts : attempts); ++attempt) {
    const double stretch = attempt < choosyAttempts ? 1 : kStretches[attempt % kStretches.size()];
    std::optional<ops::Graph> graph = attemptSketch(wish, stretch, random);
    if (!graph || !grants(wish, *graph, graph->nodes[0])) {
      continue;
    }
    if (!isAffordable(*graph, graph->nodes[0])) {
      wasTooLarge = true;
    } else if (hasUsualSize(*graph, graph->nodes[0])) {
      return *std::move(graph);
    } else if (!found) {
      found = std::move(graph);
    }
  }
  QUENCH_REQUIRE(found, wasTooLarge ? kTooLarge : "no such op was found within the limits");
  return *std::move(found);
}

}  // namespace quench::driver::plugin_check
