#include "kernels/reference/ops.h"

namespace quench::kernels::reference {
namespace {

/// Intersection over union. Each box is two opposite corners, and one with no area meets nothing.
float overlapOf(const float* a, const float* b) {
  float areaA = 1;
  float areaB = 1;
  float intersection = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [lowA, highA] = std::minmax(a[axis], a[axis + 2]);
    const auto [lowB, highB] = std::minmax(b[axis], b[axis + 2]);
    areaA *= highA - lowA;
    areaB *= highB - lowB;
    intersection *= std::max(std::min(highA, highB) - std::max(lowA, lowB), 0.0F);
  }
  return intersection > 0 ? intersection / (areaA + areaB - intersection) : 0;
}

/// Lists the boxes that score above the threshold, best first, at the front of `order`.
std::span<int64_t> rank(std::span<const float> scores, float threshold, std::span<int64_t> order) {
  size_t count = 0;
  for (int64_t box = 0; box < std::ssize(scores); ++box) {
    if (scores[box] > threshold) {
      order[count++] = box;
    }
  }
  std::ranges::sort(order.first(count), {},
                    [&](int64_t box) { return std::pair(-scores[box], box); });
  return order.first(count);
}

/// Moves the boxes that no better one suppresses to the front of `ranked`.
std::span<int64_t> keepDistinct(std::span<int64_t> ranked, const float* boxes, float threshold,
                                int64_t limit) {
  int64_t count = 0;
  for (size_t next = 0; next < ranked.size() && count < limit; ++next) {
    const auto suppresses = [&](int64_t better) {
      return overlapOf(&boxes[4 * better], &boxes[4 * ranked[next]]) > threshold;
    };
    if (std::ranges::none_of(ranked.first(count), suppresses)) {
      ranked[count++] = ranked[next];
    }
  }
  return ranked.first(count);
}

}  // namespace

void compute(const ops::Measure&, Inputs inputs, Output output) {
  output.as<int64_t>()[0] = inputs[0].as<int64_t>()[0];
}

void compute(const ops::Find&, Inputs inputs, Outputs outputs) {
  const auto mask = inputs[0].as<ops::Boolean>();
  const auto positions = outputs[0].as<int64_t>();
  int64_t count = 0;
  for (int64_t position = 0; position < std::ssize(mask); ++position) {
    if (mask[position]) {
      positions[count++] = position;
    }
  }
  std::ranges::fill(positions.subspan(count), 0);
  outputs[1].as<int64_t>()[0] = count;
}

void compute(const ops::Suppress& op, Inputs inputs, Outputs outputs) {
  const auto [batches, classes, boxes] = AroundAxis(inputs[1].shape, 1);
  const int64_t limit = std::min(inputs[2].as<int64_t>()[0], op.capacity);
  const auto rows = outputs[0].as<int64_t>();
  const auto order = outputs[2].as<int64_t>();
  int64_t count = 0;
  for (int64_t line = 0; boxes > 0 && line < batches * classes; ++line) {
    const int64_t batch = line / classes;
    const auto ranked =
        rank(inputs[1].as<float>().subspan(line * boxes, boxes), inputs[4].as<float>()[0], order);
    for (const int64_t box : keepDistinct(ranked, &inputs[0].as<float>()[batch * boxes * 4],
                                          inputs[3].as<float>()[0], limit)) {
      std::ranges::copy(std::array{batch, line % classes, box}, &rows[3 * count++]);
    }
  }
  std::ranges::fill(rows.subspan(3 * count), 0);
  std::ranges::fill(order, 0);
  outputs[1].as<int64_t>()[0] = count;
}

Status compute(const ops::Choose&, Inputs inputs, Output output) {
  const ops::TensorView& chosen = inputs[inputs[0].as<ops::Boolean>()[0] ? 1 : 2];
  QUENCH_REQUIRE(chosen.shape == output.shape, "the choice has the shape ", chosen.shape, ", not ",
                 output.shape);
  compute(ops::Reshape{}, {&chosen, 1}, output);
  return {};
}

Status compute(const ops::Expect& op, Inputs inputs, Output output) {
  QUENCH_REQUIRE(
      inputs[0].as<ops::Boolean>()[0],
      op.kind == ops::Expectation::loop_ends
          ? "the loop needs more passes than it was compiled for; raise --max-passes"
          : "these inputs take a path that could not be compiled; see the compiler's warning");
  output.as<ops::Boolean>()[0] = ops::Boolean(true);
  return {};
}

}  // namespace quench::kernels::reference
