// The table of supported ONNX operators. Each file in this folder holds the importers of one
// family, and ends with their rows.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "frontend/expressions.h"
#include "frontend/node.h"

namespace quench::frontend {

/// Whether an importer sees f16 inputs as f32, with its outputs narrowed for it, or as they are.
enum class Halves : uint8_t { widened, kept };

struct Operator {
  /// With its domain in front, unless that is ONNX's own.
  std::string_view name;
  /// Gives the node's outputs. One that the node does not ask for may be missing.
  Values (*import)(const Node&);
  /// Limits that users should know of, for docs/operators.md.
  std::string_view notes;
  Halves halves = Halves::widened;
};

using Operators = std::vector<Operator>;

Operators activationOperators();
Operators arithmeticOperators();
Operators attentionOperators();
Operators constantOperators();
Operators controlFlowOperators();
Operators einsumOperators();
Operators fusedOperators();
Operators indexingOperators();
Operators logicOperators();
Operators movementOperators();
Operators normalizationOperators();
Operators productOperators();
Operators quantizedOperators();
Operators recurrentOperators();
Operators reductionOperators();
Operators resizeOperators();
Operators samplingOperators();
Operators selectionOperators();
Operators shapeOperators();
Operators signalOperators();
Operators windowOperators();

/// The importer of an op that is just what ONNX's function for it says.
inline Values byDefinition(const Node& node) { return node.expand(); }

/// Sorted by name.
const Operators& allOperators();
/// Null if the op is not supported.
const Operator* findOperator(std::string_view name);
/// Whether ONNX Runtime's optimizer writes the op in the default domain at opsets that lack it.
inline bool predatesItsSchema(std::string_view name) {
  return name == "LayerNormalization" || name == "SimplifiedLayerNormalization";
}
/// What to tell the user about an op that is not in the table.
std::string whyUnsupported(std::string_view name);

}  // namespace quench::frontend
