#include "quantization/choose_scheme.h"

#include "quantization/choose_ranges.h"
#include "quantization/requests.h"
#include "quantization/scheme_weights.h"
#include "quantization/smooth.h"

namespace quench::quantization {
namespace {

void fitWeights(Draft& draft) {
  const SchemeWeights weights(draft.function(), draft.numbering(), draft.scheme());
  for (mlir::Operation* op : draft.numbering().ops()) {
    if (const InputMoments* moments = draft.momentsOf(op); moments && weights.bitsOf(op) > 0) {
      draft.layer(op).weights = weights.rounded(op, moments);
    }
  }
}

}  // namespace

std::vector<LayerScheme> requestedLayers(mlir::func::FuncOp function, Precision precision) {
  std::vector<LayerScheme> layers;
  for (const nn::CoreOp op : function.getOps<nn::CoreOp>()) {
    const std::optional<Precision> own = precisionOf(op);
    layers.push_back({own.value_or(precision), own.has_value(), rangeChoiceOf(op)});
  }
  return layers;
}

Result<ChosenScheme> chooseScheme(mlir::func::FuncOp function, const Statistics& statistics,
                                  std::vector<LayerScheme> layers, const SchemeOptions& options) {
  Draft draft(function, statistics, std::move(layers));
  const bool isFull = options.effort == Effort::full;
  std::vector<CostlyFamily> families;
  if (isFull) {
    keepLopsidedSumsInFloat(draft);
    families = equalize(draft, options.floatActivations);
    smooth(draft);
  }
  QUENCH_TRY(chooseRanges(draft, options.rangeChoice, options.effort));
  if (isFull) {
    fitWeights(draft);
  }
  return ChosenScheme{std::move(draft).finish(), std::move(families)};
}

}  // namespace quench::quantization
