// MLIR bytecode that says which Quench wrote it, and has a checksum. The dialect may change with
// any release, and MLIR's reader trusts its input, so both are checked before that sees the file.
#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "ir/dialect.h"

namespace quench::driver {

/// Whether a file that starts with these bytes is MLIR bytecode.
bool isBytecode(std::string_view start);

/// Its producer, a field of MLIR's header, is such as `quench 0.1.0 5d1f0c93a27be648`.
Result<std::string> writeBytecode(mlir::ModuleOp module);

/// Refuses what another version of Quench wrote, and what has been damaged since. Text passes, and
/// so does the bytecode of other producers, such as `quench-opt`.
Status checkBytecode(std::string_view bytes);

}  // namespace quench::driver
