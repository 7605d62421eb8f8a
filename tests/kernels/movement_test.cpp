#include "tests/kernels/harness.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;
using ops::ElementType;
using ops::Extents;
using ops::ValueId;

/// Mostly `element`, and now and then a type of another width.
ElementType anyWidth(WorkedGraph& worked, ElementType element) {
  return worked.oneOf({element, element, element, element == i8 ? i16 : i64});
}

Extents randomShape(WorkedGraph& worked) {
  Extents shape{edgyChannels(worked)};
  for (int64_t left = worked.between(0, 3); left > 0; --left) {
    shape.insert(worked.between(0, std::ssize(shape)), worked.oneOf({1, 2, 3, 4, 9}));
  }
  return shape;
}

TEST(Transpose, AgreesOnAnyPermutation) {
  sweep(80, [](WorkedGraph& worked, ElementType element) {
    const Extents shape = randomShape(worked);
    ops::Ints permutation;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      permutation.insert(worked.between(0, axis), axis);
    }
    worked.apply(ops::Transpose{permutation}, {worked.input(anyWidth(worked, element), shape)});
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Transpose, AgreesBetweenPlanesAndPixels) {
  for (const int64_t channels : {2, 3, 4, 5, 12, 16, 85}) {
    for (const ElementType element : {f32, i8, i16}) {
      WorkedGraph toPixels;
      toPixels.apply(ops::Transpose{{0, 2, 3, 1}}, {toPixels.input(element, {2, channels, 9, 35})});
      WorkedGraph toPlanes;
      toPlanes.apply(ops::Transpose{{0, 3, 1, 2}}, {toPlanes.input(element, {2, 9, 35, channels})});
      for (WorkedGraph* worked : {&toPixels, &toPixels, &toPlanes, &toPlanes}) {
        expectKernelAgrees(*worked, "copy");
      }
    }
  }
}

TEST(Transpose, AgreesOnAPixelShuffle) {
  sweep(2, [](WorkedGraph& worked, ElementType element) {
    worked.apply(ops::Transpose{{0, 1, 4, 2, 5, 3}}, {worked.input(element, {1, 1, 3, 3, 6, 70})});
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Slice, AgreesWithAnySteps) {
  sweep(80, [](WorkedGraph& worked, ElementType element) {
    const Extents shape = randomShape(worked);
    ops::Slice op;
    for (const int64_t extent : shape) {
      const int64_t step = std::clamp(worked.oneOf<int64_t>({1, 1, 2, 3, -1, -2}), -extent, extent);
      const int64_t skipped = worked.between(0, extent / 3);
      op.starts.push_back(step > 0 ? skipped : extent - 1 - skipped);
      op.steps.push_back(step);
      op.shape.push_back(ceilDiv(extent - skipped, std::abs(step)));
    }
    worked.apply(op, {worked.input(anyWidth(worked, element), shape)});
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Concat, AgreesAlongAnyAxis) {
  sweep(30, [](WorkedGraph& worked, ElementType element) {
    Extents shape = randomShape(worked);
    const int64_t axis = worked.between(0, std::ssize(shape) - 1);
    std::vector<ValueId> inputs;
    for (int64_t left = worked.between(1, 3); left > 0; --left) {
      inputs.push_back(worked.input(element, shape));
      shape[axis] = worked.between(1, 5);
    }
    worked.apply(ops::Concat{axis}, inputs);
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Pad, AgreesWithAConstantFill) {
  sweep(30, [](WorkedGraph& worked, ElementType element) {
    const Extents shape = randomShape(worked);
    ops::Pad op;
    while (op.before.size() < shape.size()) {
      op.before.push_back(worked.oneOf({0, 0, 1, 2}));
      op.after.push_back(worked.oneOf({0, 0, 1, 2}));
    }
    element = anyWidth(worked, element);
    worked.apply(op, {worked.input(element, shape), worked.input(element, {})});
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Pad, AgreesWhenItRepeatsItsInput) {
  using enum ops::PadMode;
  sweep(40, [](WorkedGraph& worked, ElementType element) {
    const Extents shape{worked.between(1, 3), worked.between(1, 4), edgyChannels(worked)};
    ops::Pad op{.mode = worked.oneOf({reflect, edge, wrap})};
    for (const int64_t extent : shape) {
      const int64_t most = op.mode == edge ? 5 : extent - 1;
      op.before.push_back(worked.oneOf<int64_t>({0, most, worked.between(0, most)}));
      op.after.push_back(worked.oneOf<int64_t>({0, most, worked.between(0, most)}));
    }
    element = anyWidth(worked, element);
    worked.apply(op, {worked.input(element, shape), worked.input(element, {})});
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Gather, AgreesAlongAnyAxisWithIndicesOfAnyRank) {
  sweep(50, [](WorkedGraph& worked, ElementType element) {
    const Extents shape = randomShape(worked);
    const int64_t axis = worked.between(0, std::ssize(shape) - 1);
    const auto entries = worked.oneOf<Extents>({{}, {1}, {7}, {3, 5}, {2, 1, 3}, {260}});
    std::vector<int64_t> wide(ops::elementCount(entries));
    for (int64_t& index : wide) {
      index = worked.between(-shape[axis], shape[axis] - 1);
    }
    const ValueId indices = worked.input(
        worked.between(0, 1) == 0
            ? ops::Tensor::of(entries, wide)
            : ops::Tensor::of(entries, std::vector<int32_t>(wide.begin(), wide.end())));
    worked.apply(ops::Gather{axis}, {worked.input(anyWidth(worked, element), shape), indices});
    expectKernelAgrees(worked, "gather");
  });
}

TEST(Broadcast, AgreesAlongAnyAxes) {
  sweep(30, [](WorkedGraph& worked, ElementType element) {
    const Extents shape = randomShape(worked);
    Extents input = shape;
    for (int64_t& extent : input) {
      extent = worked.oneOf<int64_t>({1, extent});
    }
    worked.apply(ops::Broadcast{ops::shapeOf(shape)}, {worked.input(element, input)});
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Cast, CopiesIntegersOfOneWidth) {
  sweep(4, [](WorkedGraph& worked, ElementType element) {
    const auto [from, to] = element == i8 ? std::pair(u8, i8) : std::pair(i32, u32);
    worked.apply(ops::Cast{to}, {worked.input(from, randomShape(worked))});
    expectKernelAgrees(worked, "copy");
  });
}

TEST(Reshape, AgreesBetweenAnyPitches) {
  sweep(8, [](WorkedGraph& worked, ElementType element) {
    worked.apply(ops::Reshape{{4, 21}}, {worked.input(element, {2, 7, 6})});
    expectKernelAgrees(worked, "copy");
  });
}

}  // namespace
}  // namespace quench::testing
