#include "frontend/import.h"

#include "mlir/IR/Verifier.h"
#include "onnx/onnx_pb.h"

#include "frontend/builder.h"
#include "frontend/scope.h"

namespace quench::frontend {
namespace {

void checkShape(const DeclaredInput& input, const ops::Tensor& tensor) {
  if (!input.shape) {
    return;
  }
  const auto fits = [](const DeclaredDim& declared, int64_t extent) {
    return declared.value < 0 || declared.value == extent;
  };
  std::vector<std::string> declared;
  for (const DeclaredDim& dim : *input.shape) {
    declared.push_back(dim.value < 0 ? "?" : text(dim.value));
  }
  require(std::ranges::equal(*input.shape, tensor.shape(), fits), "--const gives input '",
          input.name, "' the shape ", tensor.shape(), ", but the model declares ", declared);
}

void bindInputs(Scope& scope, Builder& builder, OnnxModel& model, const ImportOptions& options) {
  for (const auto& [name, tensor] : options.constants) {
    const auto input = std::ranges::find(model.inputs(), name, &DeclaredInput::name);
    if (input != model.inputs().end()) {
      checkShape(*input, tensor);
    }
    builder.setNode(name);
    scope.bind(name, builder.constant(orRefuse(model.asDeclared(name, tensor))));
  }
  for (const DeclaredInput& input : model.inputs()) {
    if (!options.constants.contains(input.name)) {
      const auto shape = options.shapes.find(input.name);
      require(shape != options.shapes.end(), "input '", input.name,
              "' has no shape; give one with --shape");
      const ops::TensorType type{input.element, shape->second};
      orRefuse(within(ops::checkLimits(type), "input '", input.name, "'"));
      scope.bind(input.name, builder.addInput(input.name, type));
    }
  }
}

std::vector<std::string> outputNames(const onnx::GraphProto& graph, const ImportOptions& options) {
  std::vector<std::string> names;
  llvm::StringSet<> seen;
  const auto add = [&](const std::string& name) {
    if (seen.insert(name).second) {
      names.push_back(name);
    }
  };
  if (options.outputs.empty()) {
    std::ranges::for_each(graph.output(), add, &onnx::ValueInfoProto::name);
  }
  std::ranges::for_each(options.outputs, add);
  require(!names.empty(), "the model has no outputs; name some tensors with --outputs");
  return names;
}

}  // namespace

Result<mlir::OwningOpRef<mlir::ModuleOp>> importModel(mlir::MLIRContext& context, OnnxModel model,
                                                      const ImportOptions& options) {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  try {
    Builder builder(context);
    ModelContext shared(builder, model);
    shared.maxPasses = options.maxPasses;
    Scope scope(shared, model.proto());
    bindInputs(scope, builder, model, options);
    const std::vector<std::string> names = outputNames(model.proto().graph(), options);
    const Values outputs = scope.compute(names);
    require(!options.maxPasses || shared.usedMaxPasses,
            "--max-passes has no effect, since no loop's end depends on the inputs");
    module = builder.finish(names, outputs);
    if (options.warn) {
      std::ranges::for_each(shared.warnings, options.warn);
    }
  } catch (const std::bad_alloc&) {
    return fail("there is not enough memory to import ", model.path().string());
  } catch (const std::exception& error) {
    return fail(error.what());
  }
  QUENCH_REQUIRE(succeeded(mlir::verify(*module)), "import built invalid IR; this is a bug");
  return module;
}

}  // namespace quench::frontend
