// Runs a model while changing its tensors, to see what a layer makes of other inputs.
#pragma once

#include <functional>

#include "runtime/session.h"

namespace quench::driver {

/// Sees the first result of each op. It gives the tensor that later ops are to read in its place,
/// if any, with the same type and shape.
using TensorEditor =
    std::function<std::optional<ops::Tensor>(ops::ValueId, const ops::TensorView&)>;

/// The session must not fuse. An edit to a view also reaches the tensor that it is a view of, which
/// may be one of the inputs.
Result<std::vector<ops::Tensor>> runEdited(runtime::Session& session,
                                           std::vector<ops::Tensor> inputs,
                                           const TensorEditor& editor);

}  // namespace quench::driver
