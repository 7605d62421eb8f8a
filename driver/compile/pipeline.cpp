#include "driver/compile/pipeline.h"

#include "llvm/Support/Regex.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

#include "codegen/codegen.h"
#include "data/files.h"
#include "driver/formats/bytecode.h"
#include "driver/quantize/calibration.h"
#include "ir/origin.h"
#include "ir/to_graph.h"
#include "quantization/passes.h"
#include "transforms/passes.h"

namespace quench::driver {
namespace {

/// Turns the errors that MLIR reports during `work` into a Status.
Status collectErrors(mlir::MLIRContext& context, llvm::function_ref<bool()> work) {
  std::vector<std::string> lines;
  const mlir::ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic& diagnostic) {
    const std::string node = nn::nodeNameOf(diagnostic.getLocation());
    const auto position = mlir::dyn_cast<mlir::FileLineColLoc>(diagnostic.getLocation());
    lines.push_back(text(node.empty() ? "" : text("node '", node, "': "),
                         position ? text("line ", position.getLine(), ": ") : "",
                         diagnostic.str()));
  });
  QUENCH_REQUIRE(work(), join(lines, "\n"));
  return {};
}

/// Another compile may have run more passes, and its last files would pass for this one's.
void removeEarlierDumps(const std::filesystem::path& folder) {
  const llvm::Regex dumpName("^[0-9]{2}-(import|nn-[a-z-]+)\\.mlir$");
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (dumpName.match(entry.path().filename().string())) {
      std::filesystem::remove(entry.path(), ignored);
    }
  }
}

}  // namespace

Result<std::unique_ptr<Pipeline>> Pipeline::fromOnnx(
    frontend::OnnxModel model, const frontend::ImportOptions& options,
    const std::optional<std::filesystem::path>& dumpFolder) {
  auto pipeline = std::make_unique<Pipeline>();
  pipeline->dumpFolder_ = dumpFolder;
  const std::string path = model.path().string();
  QUENCH_ASSIGN(
      auto module,
      within(frontend::importModel(*pipeline->context_, std::move(model), options), path));
  QUENCH_TRY(pipeline->adopt(std::move(module)));
  QUENCH_TRY(pipeline->dump("import"));
  return pipeline;
}

Result<std::unique_ptr<Pipeline>> Pipeline::fromMlir(
    const std::filesystem::path& path, const std::optional<std::filesystem::path>& dumpFolder) {
  auto pipeline = std::make_unique<Pipeline>();
  pipeline->dumpFolder_ = dumpFolder;
  QUENCH_ASSIGN(const std::string source, data::readFile(path));
  QUENCH_REQUIRE(!source.empty(), path.string(), ": the file is empty");
  QUENCH_TRY(within(checkBytecode(source), path.string()));
  QUENCH_TRY(within(pipeline->parse(source), path.string()));
  return pipeline;
}

Result<std::string> Pipeline::toBytecode() {
  for (mlir::Operation& op : llvm::make_early_inc_range(llvm::reverse(function_.front()))) {
    if (mlir::isOpTriviallyDead(&op)) {
      op.erase();
    }
  }
  return writeBytecode(*module_);
}

Result<std::unique_ptr<Pipeline>> Pipeline::copy() {
  auto other = std::make_unique<Pipeline>();
  QUENCH_ASSIGN(const std::string bytes, toBytecode());
  QUENCH_TRY(other->parse(bytes));
  return other;
}

Status Pipeline::parse(const std::string& source) {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  QUENCH_TRY(collectErrors(*context_, [&] {
    module = mlir::parseSourceString<mlir::ModuleOp>(source, context_.get());
    return static_cast<bool>(module);
  }));
  return adopt(std::move(module));
}

Status Pipeline::adopt(mlir::OwningOpRef<mlir::ModuleOp> module) {
  module_ = std::move(module);
  QUENCH_ASSIGN(function_, nn::mainFunction(*module_));
  return {};
}

Status Pipeline::optimize() {
  QUENCH_TRY(run(transforms::createSimplify()));
  QUENCH_TRY(run(transforms::createFoldQuantizedConstants()));
  QUENCH_TRY(run(transforms::createRecognizeActivations()));
  QUENCH_TRY(run(transforms::createRecognizeNorms()));
  QUENCH_TRY(run(transforms::createRecognizeAttention()));
  QUENCH_TRY(run(transforms::createSimplifyMovement()));
  QUENCH_TRY(run(transforms::createCancelTransposes()));
  QUENCH_TRY(run(transforms::createFoldIntoWeights()));
  QUENCH_TRY(run(transforms::createSimplifyLayers()));
  return run(transforms::createNameResults());
}

Status Pipeline::prepareToQuantize() {
  QUENCH_TRY(run(quantization::createLeftWeightsToLinear()));
  return run(quantization::createChannelOpsToConv());
}

Status Pipeline::assignTargets(const Placement& placement, Precision precision) {
  return run(createAssignTargetsPass(placement, precision));
}

Status Pipeline::quantize(const quantization::Scheme& scheme) {
  QUENCH_TRY(run(createCalibratePass(scheme)));
  QUENCH_TRY(run(quantization::createStoreHalves()));
  QUENCH_TRY(run(quantization::createInsertQuantization()));
  return run(quantization::createCompressTables());
}

Status Pipeline::dequantizeWeights() { return run(quantization::createExpandWeights()); }

Status Pipeline::roundBiases() { return run(quantization::createRoundBiases()); }

Status Pipeline::lowerToIntegers() { return run(quantization::createLowerToIntegers()); }

Status Pipeline::schedule(const Placement& placement) {
  QUENCH_TRY(dequantizeWeights());
  QUENCH_TRY(run(transforms::createMarkFixedOrder()));
  if (!placement.targets.empty()) {
    QUENCH_TRY(run(createPartitionPass(placement)));
  }
  return run(transforms::createFuse());
}

Status Pipeline::run(std::unique_ptr<mlir::Pass> pass) {
  const std::string name = pass->getArgument().str();
  auto manager = mlir::PassManager::on<mlir::func::FuncOp>(context_.get());
  manager.addPass(std::move(pass));
  // Each op's rule is checked as it is made, and the whole graph's before it runs or is written.
  manager.enableVerifier(dumpFolder_.has_value());
  QUENCH_TRY(collectErrors(*context_, [&] { return succeeded(manager.run(function_)); }));
  return dump(name);
}

Status Pipeline::dump(std::string_view stage) {
  if (!dumpFolder_) {
    return {};
  }
  std::string source;
  llvm::raw_string_ostream stream(source);
  module_->print(stream, mlir::OpPrintingFlags().enableDebugInfo());
  QUENCH_TRY(data::createFolder(*dumpFolder_));
  const int number = dumps_++;
  if (number == 0) {
    removeEarlierDumps(*dumpFolder_);
  }
  return data::writeFile(*dumpFolder_ / text(number < 10 ? "0" : "", number, "-", stage, ".mlir"),
                         source);
}

Result<Snapshot> takeSnapshot(mlir::func::FuncOp function, bool fixedOrder) {
  QUENCH_ASSIGN(codegen::GeneratedProgram generated, codegen::generate(function));
  for (ops::Node& node : generated.program.graph.nodes) {
    node.fixedOrder |= fixedOrder;
  }
  struct Owner {
    std::vector<ops::Tensor> packedWeights;
    std::shared_ptr<const runtime::Model> model;
  };
  const auto owner = std::make_shared<Owner>(std::move(generated.packedWeights));
  QUENCH_ASSIGN(owner->model, runtime::Model::createPortable(std::move(generated.program)));
  return Snapshot{{owner, owner->model.get()}, std::move(generated.values)};
}

}  // namespace quench::driver
