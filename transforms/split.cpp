#include "transforms/split.h"

#include <set>

#include "mlir/IR/IRMapping.h"

#include "ir/annotation.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "ops/symbols.h"

namespace quench::transforms {
namespace {

bool hasSymbol(const ops::Shape& shape, const ops::Symbol& symbol) {
  return llvm::is_contained(shape, ops::Dim(symbol));
}

void addPlainSymbols(const ops::Shape& shape, std::vector<ops::Symbol>& symbols) {
  for (const ops::Dim& dim : shape) {
    if (ops::asSymbol(dim)) {
      dim.collectSymbols(symbols);
    }
  }
}

}  // namespace

/// Builds the function of one part.
class Split::Extractor {
 public:
  Extractor(const Cuts& cuts, const Part& part, mlir::func::FuncOp function)
      : cuts_(cuts),
        graph_(cuts.graph()),
        part_(part),
        function_(function),
        builder_(mlir::OpBuilder::atBlockBegin(&function.getBody().emplaceBlock())) {}

  void run() {
    std::ranges::for_each(part_.inputs, [&](ops::ValueId value) { takeTensor(value); });
    for (const ops::Symbol& symbol : part_.sizesTaken) {
      take({ops::ElementType::u8, {ops::Dim(symbol)}}, named(nameOf(symbol)));
    }
    copyOps();
    giveTensors();
    for (const ops::Symbol& symbol : part_.sizesGiven) {
      const mlir::Location location = nn::nodeLocation(builder_.getContext(), nameOf(symbol));
      const mlir::Value zero = nn::constant(builder_, location, {ops::ElementType::u8, {1}});
      give(nn::emit(builder_, location, ops::Broadcast{{ops::Dim(symbol)}}, zero),
           named(nameOf(symbol)));
    }
    mlir::func::ReturnOp::create(builder_, function_.getLoc(), results_);
    function_.setType(builder_.getFunctionType(function_.front().getArgumentTypes(),
                                               mlir::ValueRange(results_).getTypes()));
    function_.setAllArgAttrs(argumentAttributes_);
    function_.setAllResultAttrs(resultAttributes_);
  }

 private:
  mlir::NamedAttrList named(const std::string& name, mlir::DictionaryAttr others = {}) {
    mlir::NamedAttrList attributes(others);
    attributes.set(nn::kNameAttribute, builder_.getStringAttr(name));
    return attributes;
  }

  std::string nameOf(const ops::Symbol& symbol) const {
    std::string name = symbol.name + "#size";
    while (cuts_.valuesByName().contains(name)) {
      name += '#';
    }
    return name;
  }

  mlir::Value take(const ops::TensorType& type, const mlir::NamedAttrList& attributes) {
    argumentAttributes_.push_back(attributes.getDictionary(builder_.getContext()));
    return function_.front().addArgument(nn::toMlir(builder_.getContext(), type),
                                         builder_.getUnknownLoc());
  }

  void give(mlir::Value value, const mlir::NamedAttrList& attributes) {
    resultAttributes_.push_back(attributes.getDictionary(builder_.getContext()));
    results_.push_back(value);
  }

  /// The same symbol stands in for equal expressions.
  ops::Dim asInputSize(const ops::Dim& dim) {
    if (dim.isConstant() || ops::asSymbol(dim)) {
      return dim;
    }
    const size_t number = standIns_.try_emplace(toString(dim), standIns_.size()).first->second;
    const std::vector<ops::Symbol> taken = ops::symbolsOf(graph_);
    ops::Symbol symbol{text("size_", number),
                       {std::max<int64_t>(dim.bounds().low, 0), dim.bounds().high}};
    while (std::ranges::count(taken, symbol.name, &ops::Symbol::name) > 0) {
      symbol.name += '_';
    }
    return ops::Dim(symbol);
  }

  void takeTensor(ops::ValueId id) {
    const mlir::Value original = cuts_.converted().values[id];
    const ops::TensorType& type = graph_.typeOf(id);
    if (const auto argument = mlir::dyn_cast<mlir::BlockArgument>(original)) {
      const auto attributes = cuts_.function().getArgAttrDict(argument.getArgNumber());
      copies_.map(original, take(type, named(cuts_.nameOf(id), attributes)));
      return;
    }
    ops::TensorType port = type;
    for (ops::Dim& dim : port.shape) {
      dim = asInputSize(dim);
    }
    mlir::NamedAttrList attributes = named(cuts_.nameOf(id));
    for (const llvm::StringRef name : {nn::kScaleAttribute, nn::kZeroPointAttribute}) {
      if (const mlir::Attribute attribute = original.getDefiningOp()->getAttr(name)) {
        attributes.set(name, attribute);
      }
    }
    mlir::Value value = take(port, attributes);
    if (port != type) {
      value = nn::emit(builder_, nn::withoutTensorName(original.getLoc()), ops::Reshape{type.shape},
                       value);
      nn::annotateLike(value, original);
    }
    copies_.map(original, value);
  }

  /// A constant that several parts read is in each.
  mlir::Value copyOf(mlir::Value original) {
    if (!copies_.contains(original)) {
      builder_.clone(*original.getDefiningOp(), copies_);
    }
    return copies_.lookup(original);
  }

  void copyOps() {
    const auto ops = std::span(cuts_.converted().nodes).first(part_.end).subspan(part_.begin);
    for (mlir::Operation* op : ops) {
      for (const mlir::Value operand : op->getOperands()) {
        if (operand.getDefiningOp<nn::ConstantOp>()) {
          copyOf(operand);
        }
      }
    }
    for (mlir::Operation* op : ops) {
      mlir::Operation* copy = builder_.clone(*op, copies_);
      if (op == ops.front()) {
        copy->removeAttr(nn::kFusedAttribute);
      }
    }
  }

  void giveTensors() {
    const auto isOwn = [&](ops::ValueId id) {
      const int64_t maker = cuts_.makerOf(id);
      return maker < 0 ? part_.end == cuts_.opCount()
                       : std::cmp_less_equal(part_.begin, maker) && std::cmp_less(maker, part_.end);
    };
    std::set<std::string_view> given;
    for (const auto& [index, output] : llvm::enumerate(graph_.outputs)) {
      if (isOwn(output.value)) {
        give(copyOf(cuts_.converted().values[output.value]),
             named(output.name, cuts_.function().getResultAttrDict(index)));
        given.insert(output.name);
      }
    }
    for (const ops::ValueId id : cuts_.crossing(part_.end)) {
      if (isOwn(id) && !given.contains(cuts_.nameOf(id))) {
        give(copyOf(cuts_.converted().values[id]), named(cuts_.nameOf(id)));
      }
    }
  }

  const Cuts& cuts_;
  const ops::Graph& graph_;
  const Part& part_;
  mlir::func::FuncOp function_;
  mlir::OpBuilder builder_;
  mlir::IRMapping copies_;
  std::map<std::string, size_t> standIns_;
  llvm::SmallVector<mlir::DictionaryAttr> argumentAttributes_;
  llvm::SmallVector<mlir::DictionaryAttr> resultAttributes_;
  llvm::SmallVector<mlir::Value> results_;
};

Split::Split(const Cuts& cuts, std::span<const size_t> positions) : cuts_(cuts) {
  for (size_t index = 0; index <= positions.size(); ++index) {
    parts_.push_back({index == 0 ? 0 : positions[index - 1],
                      index == positions.size() ? cuts.opCount() : positions[index]});
    findInputs(parts_.back());
    findSizes(index);
  }
}

/// The first part also takes the model's inputs that nothing reads, and the last those that are
/// outputs.
void Split::findInputs(Part& part) const {
  const ops::Graph& graph = cuts_.graph();
  std::set<ops::ValueId> inputs;
  for (size_t index = part.begin; index < part.end; ++index) {
    for (const ops::ValueId id : graph.nodes[index].inputs) {
      if (!graph.values[id].constant && std::cmp_less(cuts_.makerOf(id), part.begin)) {
        inputs.insert(id);
      }
    }
  }
  for (const ops::Port& input : graph.inputs) {
    const bool isOutput = std::ranges::count(graph.outputs, input.value, &ops::Port::value) > 0;
    if ((part.begin == 0 && cuts_.converted().values[input.value].use_empty()) ||
        (part.end == cuts_.opCount() && isOutput)) {
      inputs.insert(input.value);
    }
  }
  part.inputs.assign(inputs.begin(), inputs.end());
}

void Split::findSizes(size_t index) {
  const ops::Graph& graph = cuts_.graph();
  Part& part = parts_[index];
  std::vector<ops::Symbol> used;
  for (const ops::ValueId input : part.inputs) {
    addPlainSymbols(graph.typeOf(input).shape, part.symbols);
    ops::collectSymbols(graph.typeOf(input).shape, used);
  }
  for (const ops::Node& node : std::span(graph.nodes).first(part.end).subspan(part.begin)) {
    if (const std::optional<ops::Symbol> measured = ops::symbolDefinedBy(node.op)) {
      part.symbols.push_back(*measured);
    }
    for (const ops::Symbol& symbol : ops::symbolsOf(graph, node)) {
      ops::Dim(symbol).collectSymbols(used);
    }
  }
  for (const ops::Symbol& symbol : used) {
    const auto source = std::ranges::find_if(
        parts_, [&](const Part& other) { return llvm::is_contained(other.symbols, symbol); });
    if (source == parts_.end()) {
      // No part so far reads an input that has it.
      const auto input = std::ranges::find_if(graph.inputs, [&](const ops::Port& port) {
        return hasSymbol(graph.typeOf(port.value).shape, symbol);
      });
      part.inputs.push_back(input->value);
      addPlainSymbols(graph.typeOf(input->value).shape, part.symbols);
    } else if (!llvm::is_contained(part.symbols, symbol)) {
      part.sizesTaken.push_back(symbol);
      ops::Dim(symbol).collectSymbols(source->sizesGiven);
    }
  }
}

mlir::OwningOpRef<mlir::ModuleOp> Split::extract(size_t part) const {
  mlir::func::FuncOp whole = cuts_.function();
  mlir::OwningOpRef module = whole->getParentOfType<mlir::ModuleOp>().cloneWithoutRegions();
  mlir::func::FuncOp function = whole.cloneWithoutRegions();
  module->getBodyRegion().emplaceBlock().push_back(function);
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
  Extractor(cuts_, parts_[part], function).run();
  return module;
}

namespace {

struct SplitPass : mlir::PassWrapper<SplitPass, mlir::OperationPass<mlir::ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(SplitPass)

  SplitPass() = default;
  SplitPass(const SplitPass& other) : PassWrapper(other) {}

  llvm::StringRef getArgument() const override { return "nn-split"; }
  llvm::StringRef getDescription() const override {
    return "Cut the model into a chain of functions that each stand alone";
  }

  void runOnOperation() override {
    if (const Status status = split(); !status.ok()) {
      mlir::emitError(getOperation().getLoc(), status.error().message());
      signalPassFailure();
    }
  }

  Status split() {
    QUENCH_ASSIGN(mlir::func::FuncOp whole, nn::mainFunction(getOperation()));
    QUENCH_ASSIGN(const Cuts cuts, Cuts::of(whole));
    QUENCH_TRY(ops::validate(cuts.graph()));
    std::set<size_t> positions;
    for (const std::string& name : at) {
      const std::optional<size_t> cut = cuts.find(name);
      QUENCH_REQUIRE(cut, "there is no tensor or node '", name, "'");
      QUENCH_TRY(within(cuts.check(*cut), "cannot cut at '", name, "'"));
      positions.insert(*cut);
    }
    const Split parts(cuts, llvm::to_vector(positions));
    for (size_t index = 0; index < parts.size(); ++index) {
      mlir::OwningOpRef<mlir::ModuleOp> module = parts.extract(index);
      QUENCH_ASSIGN(mlir::func::FuncOp part, nn::mainFunction(*module));
      part.setName(text("part", index));
      part->moveBefore(whole);
    }
    whole.erase();
    return {};
  }

  ListOption<std::string> at{*this, "at", llvm::cl::desc("The tensors or nodes to cut after")};
};

}  // namespace

std::unique_ptr<mlir::Pass> createSplit() { return std::make_unique<SplitPass>(); }

}  // namespace quench::transforms
