// Ops that keep all elements and change only their arrangement.
#include "frontend/operators/table.h"

namespace quench::frontend {
namespace {

Values importIdentity(const Node& node) { return {node.input(0)}; }

Values importDropout(const Node& node) {
  const Value x = node.input(0);
  if (node.optionalInput(2) && node.knownInteger(2) != 0) {
    require(node.optionalInput(1) && node.input(1).scalar() == 0,
            "training mode is not supported; export the model for inference");
  }
  const Value kept = cast(filled(x, 1), node.opset() < 10 ? x.element() : ElementType::boolean);
  return {x, node.hasOutput(1) ? broadcast(kept, x.shape()) : Value()};
}

/// The size that completes a shape whose other dimensions multiply to `known`.
Dim remainingSize(Value x, const Dim& known, const Dims& requested) {
  if (known != 0) {
    if (const std::optional<Dim> quotient = divideExactly(x.size(), known)) {
      return *quotient;
    }
  }
  require(known.isConstant() && known.value() > 0 && !x.size().isConstant(), "cannot reshape ",
          x.shape(), " to ", requested);
  return floorDiv(x.size(), known.value());
}

Values importReshape(const Node& node) {
  const Value x = node.input(0);
  const Dims requested = node.knownDims(1);
  const auto limited = perAxis<ops::Shape>(requested);
  Dims shape(limited.begin(), limited.end());
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && !node.flag("allowzero")) {
      shape[axis] = x.dim(axis);
    }
  }
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    *open = 1;
    *open = remainingSize(x, ops::elementCount(shape), requested);
  }
  return {reshape(x, shape)};
}

Values importFlatten(const Node& node) { return {toMatrix(node.input(0), node.integer("axis"))}; }

Values importSqueeze(const Node& node) {
  const Value x = node.input(0);
  Integers axes = node.attributeOrInput("axes", 1).value_or(Integers());
  if (axes.empty()) {
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (mayEqual(x.dim(axis), 1) && x.extent(axis) == 1) {
        axes.push_back(axis);
      }
    }
  }
  return {squeeze(x, axes)};
}

Values importUnsqueeze(const Node& node) {
  return {unsqueeze(node.input(0), node.attributeOrInput("axes", 1).value_or(Integers()))};
}

Values importTranspose(const Node& node) {
  const Integers axes = axesBetween(0, node.input(0).rank());
  return {transpose(node.input(0), node.integers("perm", Integers(axes.rbegin(), axes.rend())))};
}

int64_t blockSize(const Node& node) {
  const int64_t block = node.integer("blocksize");
  require(node.input(0).rank() == 4, "the input must have rank 4, not ", node.input(0).shape());
  require(block >= 1 && block <= ops::kMaxWindowExtent, "'blocksize' is ", block);
  return block;
}

Values importDepthToSpace(const Node& node) {
  const Value x = node.input(0);
  const int64_t block = blockSize(node);
  const std::string mode = node.oneOf("mode", {"DCR", "CRD"});
  const Dim channels = floorDiv(x.dim(1), block * block);
  const Value spread =
      mode == "DCR" ? transpose(reshape(x, {x.dim(0), block, block, channels, x.dim(2), x.dim(3)}),
                                {0, 3, 4, 1, 5, 2})
                    : transpose(reshape(x, {x.dim(0), channels, block, block, x.dim(2), x.dim(3)}),
                                {0, 1, 4, 2, 5, 3});
  return {reshape(spread, {x.dim(0), channels, x.dim(2) * block, x.dim(3) * block})};
}

Values importSpaceToDepth(const Node& node) {
  const Value x = node.input(0);
  const int64_t block = blockSize(node);
  const Dim height = floorDiv(x.dim(2), block);
  const Dim width = floorDiv(x.dim(3), block);
  const Value blocks = reshape(x, {x.dim(0), x.dim(1), height, block, width, block});
  return {reshape(transpose(blocks, {0, 3, 5, 1, 2, 4}),
                  {x.dim(0), x.dim(1) * block * block, height, width})};
}

Values importOptionalHasElement(const Node& node) {
  const Value answer = integers(node.builder(), {node.optionalInput(0) ? 1 : 0});
  return {cast(reshape(answer, {}), ElementType::boolean)};
}

}  // namespace

Operators shapeOperators() {
  return {
      {"DepthToSpace", importDepthToSpace},
      {"Dropout", importDropout, "Inference only"},
      {"Flatten", importFlatten},
      {"Identity", importIdentity, "", Halves::kept},
      {"OptionalGetElement", importIdentity, "Plain tensors only", Halves::kept},
      {"OptionalHasElement", importOptionalHasElement, "Plain tensors only"},
      {"Reshape", importReshape, "Constant `shape`"},
      {"SpaceToDepth", importSpaceToDepth},
      {"Squeeze", importSqueeze, "Constant `axes`"},
      {"Transpose", importTranspose},
      {"Unsqueeze", importUnsqueeze, "Constant `axes`"},
  };
}

}  // namespace quench::frontend
