// Layers are known by their results' names, so `compare` cannot see one whose result has none.
#include "llvm/ADT/StringMap.h"

#include "ir/origin.h"
#include "transforms/matching.h"
#include "transforms/passes.h"

namespace quench::transforms {

#define GEN_PASS_DEF_NAMERESULTS
#include "transforms/passes.h.inc"

namespace {

bool computes(mlir::Operation* op) {
  return nn::typeOf(op->getResult(0)).element == ops::ElementType::f32 && !onlyMovesElements(op);
}

struct NameResultsPass : impl::NameResultsBase<NameResultsPass> {
  void runOnOperation() override {
    const auto ops = getOperation().getOps<nn::CoreOp>();
    llvm::StringMap<int64_t> uses;
    for (const nn::CoreOp op : ops) {
      uses[nn::tensorNameOf(op->getLoc())] = 1;
    }
    for (const nn::CoreOp op : ops) {
      if (!computes(op) || !nn::tensorNameOf(op->getLoc()).empty()) {
        continue;
      }
      const std::string stem = text(nn::nodeNameOf(op->getLoc()), '#', ops::kindOf(nn::specOf(op)));
      std::string name = stem;
      while (!uses.try_emplace(name, 1).second) {
        name = text(stem, '#', ++uses[stem]);
      }
      op->setLoc(nn::withTensorName(op->getLoc(), name));
    }
  }
};

}  // namespace
}  // namespace quench::transforms
