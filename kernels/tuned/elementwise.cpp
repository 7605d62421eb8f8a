// Elementwise ops with any broadcasting, alone or at the head of a fused group.
#include "kernels/tuned/chain.h"

namespace quench::kernels::tuned {
namespace {

/// An op alone, as a stage.
struct Elementwise {
  const ops::Node* node;
  Mapping mapping;
};

class ElementwiseTask final : public Task {
 public:
  ElementwiseTask(const Microkernels& microkernels, const Elementwise& op, Stages stages)
      : microkernels_(microkernels),
        chain_(stages.empty() ? Stages(std::array{Stage{op.node, &op.mapping}}) : stages, 0) {}

  Demand bind(Operands operands, const Team& team) override {
    const ops::Extents& shape = operands.back().shape;
    const size_t firstColumnAxis = chain_.firstJoinableAxis(operands);
    elements_ = ops::elementCount(shape);
    columns_ = ops::elementCount(std::span(shape).subspan(firstColumnAxis));
    rows_ = elements_ / columns_;
    imageRowElements_ = shape.size() == kImageRank ? shape[2] * shape[3] : 0;
    // About two cycles for each vector in each pass.
    const int64_t vectors = rows_ * ceilDiv(columns_, microkernels_.lanes);
    parts_ = team.partsFor(2 * chain_.passCount() * vectors, elements_);
    return {parts_, chain_.bind(operands, firstColumnAxis)};
  }

  Status run(const Call& call) const override {
    if (parts_ == 1) {
      chain_.apply(call, call.scratch, {}, {0, rows_}, {0, columns_});
    } else {
      // A few long rows are shared out along their length too, in whole cache lines.
      const bool cutsRows = rows_ < kCacheLine && columns_ > kCacheLine;
      compute(call, shareOf(elements_, call.part, parts_, cutsRows ? kCacheLine : columns_));
    }
    return {};
  }

  int64_t bandUnit() const override { return 1; }
  void produce(const Call& call, Range rows) const override {
    compute(call, {rows.begin * imageRowElements_, rows.end * imageRowElements_});
  }

 private:
  void compute(const Call& call, Range elements) const {
    while (elements.size() > 0) {
      const int64_t row = elements.begin / columns_;
      const int64_t column = elements.begin % columns_;
      const Range columns{column, std::min(column + elements.size(), columns_)};
      const int64_t rows = columns.size() == columns_ ? elements.size() / columns_ : 1;
      chain_.apply(call, call.scratch, {}, {row, row + rows}, columns);
      elements.begin += rows * columns.size();
    }
  }

  const Microkernels& microkernels_;
  Chain chain_;
  int64_t elements_ = 0;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t imageRowElements_ = 0;
  int parts_ = 1;
};

class ElementwiseKernel final : public KernelOf<ElementwiseTask, Elementwise> {
 public:
  using KernelOf::KernelOf;

  const Mapping* asMapping() const override { return &prepared().mapping; }
};

}  // namespace

std::unique_ptr<Kernel> prepareElementwise(const Site& site) {
  const std::optional<Mapping> mapping = mappingOf(site);
  if (!mapping) {
    return nullptr;
  }
  return std::make_unique<ElementwiseKernel>(site, "elementwise",
                                             Elementwise{&site.node, *mapping});
}

}  // namespace quench::kernels::tuned
