// Random windows and epilogues, for the tests of ops with weights.
#pragma once

#include "tests/kernels/harness.h"

namespace quench::testing {

/// A window that fits, and the shapes around it with their channels left at one.
struct Sliding {
  ops::Window window;
  ops::Extents input;
  ops::Extents weights{1};

  Sliding(WorkedGraph& worked, int64_t widest) : input{worked.oneOf<int64_t>({1, 1, 2})} {
    for (int64_t left = worked.oneOf({1, 2, 2, 2}); left > 0; --left) {
      const auto size = worked.oneOf<int64_t>({1, 2, 3, 3, 3, 5, 7});
      window.strides.push_back(worked.oneOf({1, 1, 1, 2, 2, 3}));
      window.dilations.push_back(worked.oneOf({1, 1, 1, 2, 4}));
      const int64_t reach = (size - 1) * window.dilations.back() + 1;
      const bool pads = worked.between(0, 3) > 0;
      window.padsBefore.push_back(pads ? worked.between(0, reach / 2 + 1) : 0);
      window.padsAfter.push_back(pads ? worked.between(0, reach / 2 + 1) : 0);
      const int64_t least = reach - window.padsBefore.back() - window.padsAfter.back();
      input.push_back(std::max<int64_t>(least, 1) + worked.between(0, left == 1 ? widest : 5));
      weights.push_back(size);
    }
    input.push_back(1);
    weights.push_back(1);
  }

  void setChannels(int64_t groups, int64_t groupInputs, int64_t groupOutputs) {
    input.back() = groups * groupInputs;
    weights.front() = groups * groupOutputs;
    weights.back() = groupInputs;
  }
};

/// Fuses up to three elementwise ops behind the last result.
inline void appendEpilogue(WorkedGraph& worked, ops::ValueId carried) {
  using enum ops::ElementType;
  const ops::ElementType element = worked.tensors[carried].element();
  const ops::Extents shape = worked.tensors[carried].shape();
  for (int64_t left = worked.between(0, 3); left > 0; --left) {
    const int64_t choice = worked.between(0, 2);
    if (choice == 0) {
      const ops::Unary clamp{ops::UnaryKind::clamp, element == i8 ? -70.5F : -0.5F,
                             element == i8 ? worked.oneOf({90.5F, 1000.0F}) : 1.5F};
      carried = worked.apply(clamp, {carried});
    } else if (choice == 1 && element == i8) {
      carried = worked.apply(ops::Lookup{}, {carried, worked.constant(worked.noise(i8, {256}))});
    } else if (choice == 1) {
      carried = worked.apply(ops::Unary{ops::UnaryKind::silu}, {carried});
    } else {
      ops::Extents other = worked.between(0, 1) ? shape : ops::Extents(shape.size(), 1);
      other.back() = worked.between(0, 1) ? shape.back() : other.back();
      ops::Binary binary{element == i8 ? ops::BinaryKind::add : ops::BinaryKind::sub};
      if (element == i8) {
        binary.rescale = {{worked.zeroPoint(), 3}, {0.5F, -0.3F}, i8, worked.zeroPoint()};
      }
      std::vector operands{carried, worked.input(element, other)};
      std::swap(operands[0], operands[worked.between(0, 1)]);
      carried = worked.apply(binary, operands);
    }
  }
  // Winograd's results are not exact, and a quantize would make that worse.
  if (element == f32 && worked.fixedOrder && worked.between(0, 2) == 0) {
    worked.apply(ops::Quantize{}, {carried, worked.scalar(0.02F),
                                   worked.constant(worked.noise(worked.oneOf({i8, i16}), {}))});
  }
}

}  // namespace quench::testing
