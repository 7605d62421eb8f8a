// The tuned kernels. They tile an op, split it among threads and call microkernels on the pieces,
// and are the same code for every instruction set.
#pragma once

#include <limits>
#include <memory>
#include <string>

#include "kernels/kernel.h"
#include "ops/kernel_hint.h"

namespace quench::kernels::tuned {

/// An op that is looking for a kernel. None of its tensors is empty.
struct Site {
  const ops::Graph& graph;
  const ops::Node& node;
  const Microkernels& microkernels;
  ops::KernelHint hint = {};

  template <class Op>
  const Op* as() const {
    return std::get_if<Op>(&node.op);
  }
  const ops::Value& input(size_t index) const { return graph.values[node.inputs[index]]; }
  const ops::TensorType& result() const { return graph.typeOf(node.outputs[0]); }
  ops::Extents inputExtents(size_t index) const { return ops::extentsOf(input(index).type.shape); }
  ops::Extents resultExtents() const { return ops::extentsOf(result().shape); }
  /// Null unless the input is a constant.
  template <class T>
  const T* constant(size_t index) const {
    const std::optional<ops::Constant>& constant = input(index).constant;
    return constant ? reinterpret_cast<const T*>(constant->bytes.data()) : nullptr;
  }
};

// Each gives null for an op that it does not take.
std::unique_ptr<Kernel> prepareConvolution(const Site& site);
std::unique_ptr<Kernel> prepareDepthwise(const Site& site);
std::unique_ptr<Kernel> prepareWinograd(const Site& site);
std::unique_ptr<Kernel> prepareTransposedConvolution(const Site& site);
std::unique_ptr<Kernel> prepareMatMul(const Site& site);
std::unique_ptr<Kernel> prepareElementwise(const Site& site);
std::unique_ptr<Kernel> preparePool(const Site& site);
std::unique_ptr<Kernel> prepareReduce(const Site& site);
std::unique_ptr<Kernel> prepareNormalization(const Site& site);
std::unique_ptr<Kernel> prepareTopK(const Site& site);
std::unique_ptr<Kernel> prepareAttention(const Site& site);
std::unique_ptr<Kernel> prepareRecurrent(const Site& site);
std::unique_ptr<Kernel> prepareGather(const Site& site);
std::unique_ptr<Kernel> prepareResize(const Site& site);
std::unique_ptr<Kernel> prepareMovement(const Site& site);

/// A kernel that holds a `Prepared`, from which it constructs each `TaskType`.
template <class TaskType, class Prepared>
class KernelOf : public Kernel {
 public:
  KernelOf(const Site& site, std::string_view family, Prepared prepared)
      : name_(text(site.microkernels.name, ' ', family)),
        microkernels_(site.microkernels),
        prepared_(std::move(prepared)) {}

  std::string_view name() const final { return name_; }
  bool takesStages() const final { return kTakesStages; }
  int64_t ownWeightBytes() const final {
    if constexpr (requires { prepared_.ownWeightBytes(); }) {
      return prepared_.ownWeightBytes();
    }
    return 0;
  }
  std::unique_ptr<Task> createTask([[maybe_unused]] Stages stages) const final {
    if constexpr (kTakesStages) {
      return std::make_unique<TaskType>(microkernels_, prepared_, stages);
    } else {
      return std::make_unique<TaskType>(microkernels_, prepared_);
    }
  }

 protected:
  const Prepared& prepared() const { return prepared_; }

 private:
  static constexpr bool kTakesStages =
      std::is_constructible_v<TaskType, const Microkernels&, const Prepared&, Stages>;

  std::string name_;
  const Microkernels& microkernels_;
  Prepared prepared_;
};

template <class TaskType, class Prepared>
std::unique_ptr<Kernel> makeKernel(const Site& site, std::string_view family, Prepared prepared) {
  return std::make_unique<KernelOf<TaskType, Prepared>>(site, family, std::move(prepared));
}

/// Half of a first-level cache of 32 KB: what a tile's data may take, beside what streams past it.
inline constexpr int64_t kTileBytes = int64_t{16} << 10;

/// One part's share of `count` things, which starts at a multiple of `unit`.
inline Range shareOf(int64_t count, int part, int parts, int64_t unit = 1) {
  if (parts == 1) {
    return {0, count};
  }
  const int64_t units = ceilDiv(count, unit);
  return {units * part / parts * unit, std::min(units * (part + 1) / parts * unit, count)};
}

/// Cuts a range of rows that are numbered through images of `height` into bands of at most `limit`
/// rows of one image, and calls `visit(image, rows within it)` for each.
template <class Visitor>
void forEachBand(Range rows, int64_t height, int64_t limit, Visitor visit) {
  while (rows.begin < rows.end) {
    const int64_t first = rows.begin % height;
    const int64_t count = std::min({rows.size(), height - first, limit});
    visit(rows.begin / height, Range{first, first + count});
    rows.begin += count;
  }
}

/// The taps of window `position` that lie in [low, high).
inline Range tapsWithin(const ops::WindowAxis& axis, int64_t position, int64_t low, int64_t high) {
  const int64_t start = axis.source(position, 0);
  const auto firstFrom = [&](int64_t limit) {
    return std::clamp<int64_t>(ceilDiv(limit - start, axis.dilation), 0, axis.size);
  };
  return {firstFrom(low), firstFrom(high)};
}

/// With no clamp beyond the limits of the result's type.
inline Finish finishOf(const ops::Rescale* rescale) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (rescale && rescale->outputType == ops::ElementType::i16) {
    return {false, rescale->outputZeroPoint, INT16_MIN, INT16_MAX, true};
  }
  return rescale && rescale->outputType == ops::ElementType::i8
             ? Finish{true, rescale->outputZeroPoint, INT8_MIN, INT8_MAX}
             : Finish{false, 0, -kInfinity, kInfinity};
}

template <class Call>
auto forInput(const ByType<Call>& functions, ops::ElementType input) {
  return input == ops::ElementType::i8 ? functions.i8 : functions.f32;
}

inline bool isF32OrI8(ops::ElementType element) {
  return element == ops::ElementType::f32 || element == ops::ElementType::i8;
}

}  // namespace quench::kernels::tuned
