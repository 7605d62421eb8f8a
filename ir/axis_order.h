// How transposes and reshapes commute.
#pragma once

#include <optional>

#include "ops/shape.h"

namespace quench::nn {

/// Whether the transpose moves only axes of size one, and so leaves the elements in their order.
bool movesNoData(const ops::Shape& input, const ops::Ints& permutation);

struct ReshapeThenTranspose {
  ops::Shape shape;
  ops::Ints permutation;
};

/// The same as transposing `input` and then reshaping it to `result`, but in the other order. That
/// is possible unless the reshape merges axes that the transpose brought together.
std::optional<ReshapeThenTranspose> reshapeFirst(const ops::Shape& input,
                                                 const ops::Ints& permutation,
                                                 const ops::Shape& result);

}  // namespace quench::nn
