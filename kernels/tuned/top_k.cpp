// The best element of each row, which is what an arg-max asks for. Its values and positions come
// from two passes of vectors.
#include "kernels/tuned/tuned.h"

namespace quench::kernels::tuned {
namespace {

/// For the two passes, and for the folds after them.
constexpr int64_t kCyclesPerVector = 4;
constexpr int64_t kCyclesPerRow = 20;

class BestTask final : public Task {
 public:
  BestTask(const Microkernels& microkernels, const ops::TopK* op)
      : microkernels_(microkernels), largest_(op->largest) {}

  Demand bind(Operands operands, const Team& team) override {
    operands_ = operands;
    rows_ = operands[0].rows();
    const int64_t vectors = ceilDiv(operands[0].columns(), microkernels_.lanes);
    parts_ = team.partsFor(rows_ * (vectors * kCyclesPerVector + kCyclesPerRow), rows_);
    return {parts_};
  }

  Status run(const Call& call) const override {
    const Range rows = shareOf(rows_, call.part, parts_);
    const auto rowsOf = [&](size_t operand) {
      const int64_t pitch = operands_[operand].pitchBytes();
      return Destination{call.data[operand] + rows.begin * pitch, pitch};
    };
    const Destination input = rowsOf(0);
    microkernels_.findBest({.input = {input.data, input.pitch},
                            .rows = rows.size(),
                            .columns = operands_[0].columns(),
                            .largest = largest_,
                            .values = rowsOf(1),
                            .positions = rowsOf(2)});
    return {};
  }

 private:
  const Microkernels& microkernels_;
  bool largest_;
  Operands operands_;
  int64_t rows_ = 0;
  int parts_ = 1;
};

}  // namespace

std::unique_ptr<Kernel> prepareTopK(const Site& site) {
  const auto* op = site.as<ops::TopK>();
  const bool fits = op && op->shape.back() == 1 && site.result().element == ops::ElementType::f32 &&
                    site.inputExtents(0).back() <= kMaxBestColumns;
  return fits ? makeKernel<BestTask>(site, op->kName, op) : nullptr;
}

}  // namespace quench::kernels::tuned
