// Sizes and choices that are known only at run time. Each function here gives what it would at
// compile time when its operands allow that.
#pragma once

#include <string>

#include "frontend/value.h"

namespace quench::frontend {

/// The one element of `size` as a dimension. If that takes a new symbol, it is named after `hint`,
/// and a value outside `range` fails the run.
Dim measure(Value size, const std::string& hint, ops::Interval range);

/// The first `count` entries of a tensor that is filled no further.
Value firstEntries(Value x, Value count, const std::string& hint);

/// The positions of the true elements of a vector.
Value find(Value mask, const std::string& hint);

/// `ifTrue` or `ifFalse`, as a boolean scalar says. The other is not computed, provided that the
/// condition comes before the ops that compute it. They may differ in size, but not in rank.
Value choose(Value condition, Value ifTrue, Value ifFalse);

/// Gives `values`, but makes any run that needs them fail unless the condition holds.
Values expecting(ops::Expectation kind, Value condition, Values values);

}  // namespace quench::frontend
