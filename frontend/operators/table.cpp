#include "frontend/operators/table.h"

#include <algorithm>

namespace quench::frontend {

const Operators& allOperators() {
  static const Operators table = [] {
    Operators all;
    for (const auto family :
         {activationOperators,  arithmeticOperators, attentionOperators,     constantOperators,
          controlFlowOperators, einsumOperators,     fusedOperators,         indexingOperators,
          logicOperators,       movementOperators,   normalizationOperators, productOperators,
          quantizedOperators,   recurrentOperators,  reductionOperators,     resizeOperators,
          samplingOperators,    selectionOperators,  shapeOperators,         signalOperators,
          windowOperators}) {
      std::ranges::copy(family(), std::back_inserter(all));
    }
    std::ranges::sort(all, {}, &Operator::name);
    return all;
  }();
  return table;
}

const Operator* findOperator(std::string_view name) {
  const auto found = std::ranges::lower_bound(allOperators(), name, {}, &Operator::name);
  return found != allOperators().end() && found->name == name ? &*found : nullptr;
}

std::string whyUnsupported(std::string_view name) {
  const auto mentions = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return name.find(word) != name.npos; });
  };
  if (mentions({"training", "Gradient"})) {
    return "training ops are not supported; export the model for inference";
  }
  std::string_view cause = "the op is not supported";
  if (mentions({"String", "Regex"})) {
    cause = "strings are not supported";
  } else if (mentions({"Sequence", "Optional", "ZipMap"})) {
    cause = "sequences, maps and optionals are not supported";
  } else if (mentions({"Random", "Bernoulli", "Multinomial"})) {
    cause = "random numbers are not supported";
  }
  return text(cause, "; export the model without it, or cut the graph before it with --outputs");
}

}  // namespace quench::frontend
