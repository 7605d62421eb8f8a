// Names a draft's nodes and tensors, and encodes it.
#pragma once

#include "frontend/export/draft.h"
#include "frontend/export/export.h"

namespace quench::frontend::exporting {

ExportedModel serialize(Draft draft, const ExportOptions& options);

}  // namespace quench::frontend::exporting
