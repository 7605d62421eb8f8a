// Reads the nn dialect as text, with a checkpoint if it has one.
#include "mlir/Parser/Parser.h"

#include "driver/formats/bytecode.h"
#include "driver/formats/checkpoint.h"
#include "ir/to_graph.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

Status readModule(std::string_view source) {
  const auto context = nn::makeContext();
  const mlir::ScopedDiagnosticHandler silence(context.get(), [](mlir::Diagnostic&) {});
  // MLIR's lexer needs a zero at the end.
  const auto module = mlir::parseSourceString<mlir::ModuleOp>(std::string(source), context.get());
  QUENCH_REQUIRE(module, "it does not parse");
  if (module.get()->hasAttr("nn.checkpoint")) {
    QUENCH_TRY(driver::Checkpoint::detachFrom(*module));
  }
  QUENCH_ASSIGN(const mlir::func::FuncOp function, nn::mainFunction(*module));
  QUENCH_TRY(nn::toGraph(function));
  const Result<std::string> saved = driver::writeBytecode(*module);
  require(saved.ok() && driver::checkBytecode(*saved).ok(), "a model can be saved");
  return {};
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  const std::string_view source = asText(input);
  // MLIR's reader of bytecode trusts its input, so the header and its checksum are all that count.
  if (driver::isBytecode(source)) {
    return driver::checkBytecode(source).ok();
  }
  return readModule(source).ok();
}

}  // namespace quench::testing
