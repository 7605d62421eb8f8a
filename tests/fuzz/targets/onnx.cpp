// Imports an ONNX model, and exports what it gets.
#include "frontend/export/export.h"
#include "frontend/import.h"
#include "frontend/node_list.h"
#include "ir/to_graph.h"
#include "tests/fuzz/support/scratch.h"

namespace quench::testing {
namespace {

using Imported = Result<mlir::OwningOpRef<mlir::ModuleOp>>;

const Scratch scratch;

/// An open dimension is a symbol, unless it has no name. Its range goes by the name's length.
ops::Dim sizeOf(const frontend::DeclaredDim& dim) {
  constexpr auto kRanges = std::to_array<ops::Interval>({{1, 1}, {1, 8}, {0, 5}, {4, 1 << 20}});
  const size_t kind = dim.symbol.size() % kRanges.size();
  return dim.value >= 0 ? dim.value : ops::Dim(ops::Symbol{text("n", kind), kRanges[kind]});
}

Imported import(mlir::MLIRContext& context, std::string_view bytes,
                std::optional<int64_t> maxPasses) {
  QUENCH_ASSIGN(frontend::OnnxModel model,
                frontend::OnnxModel::load(scratch.write("model.onnx", bytes)));
  frontend::listNodes(model);
  frontend::ImportOptions options{.maxPasses = maxPasses};
  for (const frontend::DeclaredInput& input : model.inputs()) {
    ops::Shape& shape = options.shapes[input.name];
    for (const frontend::DeclaredDim& dim :
         input.shape.value_or(std::vector<frontend::DeclaredDim>())) {
      shape.push_back(sizeOf(dim));
    }
  }
  return frontend::importModel(context, std::move(model), options);
}

bool mentions(const Imported& module, std::string_view words) {
  return !module.ok() && module.error().message().find(words) != std::string::npos;
}

/// A loop without a known end gets one.
Imported importBounded(mlir::MLIRContext& context, std::string_view bytes) {
  constexpr int64_t kMaxPasses = 5;
  if (Imported module = import(context, bytes, std::nullopt); !mentions(module, "--max-passes")) {
    return module;
  }
  return import(context, bytes, kMaxPasses);
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  [[maybe_unused]] static const auto externalData = scratch.write("weights", std::string(64, 1));
  const auto context = nn::makeContext();
  Imported module = importBounded(*context, asText(input));
  if (!module.ok()) {
    require(!module.error().message().empty(), "a refusal gives a reason");
    require(!mentions(module, "import built invalid IR"), "import builds valid IR");
    // Only a slip of ours throws from the standard library.
    require(!mentions(module, "vector::_M_") && !mentions(module, "basic_string::") &&
                !mentions(module, "max_size()"),
            "no container is misused");
    return false;
  }
  const mlir::func::FuncOp function = *nn::mainFunction(**module);
  if (!nn::toGraph(function).ok()) {
    return false;
  }
  std::ignore = frontend::exportModel(function, {});
  return true;
}

}  // namespace quench::testing
