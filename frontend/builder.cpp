#include "frontend/builder.h"

#include "frontend/contents.h"
#include "ir/constants.h"
#include "ir/emit.h"
#include "ir/origin.h"
#include "kernels/reference/reference.h"
#include "ops/symbols.h"
#include "ops/type_rules.h"

namespace quench::frontend {
namespace {

/// Folding may always make a constant of this many elements, and a larger one from operands that
/// are as large.
constexpr int64_t kFoldingBudget = int64_t{1} << 18;
/// Once constants fill half their limit, only those that a shape could depend on are folded.
constexpr int64_t kAlwaysFolded = 256;

/// No shape depends on the ops that are left out, and their reference kernels are slow. A
/// dequantize stays so that weights keep their scales.
bool isWorthFolding(const ops::Op& op) {
  return !ops::hasWeights(op) &&
         !ops::isOneOf<ops::MatMul, ops::Pool, ops::Attention, ops::Recurrent, ops::Dequantize>(op);
}

/// The axis of `to` that holds the same elements as `axis` of `from` after a reshape, if any.
std::optional<int64_t> axisAfterReshape(std::span<const Dim> from, int64_t axis,
                                        std::span<const Dim> to) {
  for (size_t index = 0; index < to.size(); ++index) {
    if (to[index] == from[axis] &&
        ops::elementCount(to.first(index)) == ops::elementCount(from.first(axis))) {
      return index;
    }
  }
  return std::nullopt;
}

/// A `measure` is in use as long as its symbol is.
void eraseUnused(mlir::Block& body) {
  const bool measures = !body.getOps<nn::MeasureOp>().empty();
  std::vector<ops::Symbol> used;
  for (mlir::Operation& op : llvm::make_early_inc_range(llvm::reverse(body))) {
    auto measure = mlir::dyn_cast<nn::MeasureOp>(op);
    if (&op != &body.back() && op.use_empty() &&
        !(measure && llvm::is_contained(used, ops::symbolDefinedBy(measure.spec())))) {
      op.erase();
    } else if (measures && mlir::isa<nn::CoreOp>(op)) {
      // A symbol reaches a type only through some op's attribute.
      ops::collectSymbols(nn::specOf(&op), used);
    }
  }
}

}  // namespace

Builder::Builder(mlir::MLIRContext& context)
    : builder_(&context),
      location_(builder_.getUnknownLoc()),
      module_(mlir::ModuleOp::create(location_)) {
  builder_.setInsertionPointToEnd(module_->getBody());
  function_ =
      mlir::func::FuncOp::create(builder_, location_, "main", builder_.getFunctionType({}, {}));
  builder_.setInsertionPointToEnd(function_.addEntryBlock());
}

void Builder::setNode(std::string_view name, std::string_view opType) {
  location_ = nn::nodeLocation(builder_.getContext(), name, opType);
}

void Builder::nameTensor(Value value, std::string_view name, size_t since) {
  // A subgraph or function may have named the op already, and the outer name is the one to keep.
  const auto isNew = [&](mlir::Value candidate) {
    const auto result = mlir::dyn_cast<mlir::OpResult>(candidate);
    return result && result.getResultNumber() == 0 && ages_.lookup(result) >= since;
  };
  mlir::Value named = value.record_->ir;
  if (const Value wide = value.record_->wide; wide && wide.record_->ir.getDefiningOp()) {
    named = wide.record_->ir;
  }
  if (!isNew(named)) {
    return;
  }
  // A transpose back to ONNX's layout is about to cancel, and the name should outlive it.
  if (auto transpose = named.getDefiningOp<nn::TransposeOp>();
      transpose && isNew(transpose.getInput())) {
    named = transpose.getInput();
  }
  named.getDefiningOp()->setLoc(nn::withTensorName(named.getLoc(), name));
}

Value Builder::record(mlir::Value value) {
  const ops::TensorType type = nn::typeOf(value);
  ages_[value] = records_.size();
  records_.push_back({this, value, type.element, Dims(type.shape.begin(), type.shape.end())});
  orRefuse(checkGrowth({.tensors = std::ssize(records_)}));
  for (const Dim& dim : type.shape) {
    require(dim.isConstant() || toString(dim).size() <= kMaxExpressionLength,
            "a size is an expression of more than ", kMaxExpressionLength,
            " characters; give the open dimensions one size each, with --shape or --dim");
  }
  return Value(&records_.back());
}

Value Builder::addInput(const std::string& name, const ops::TensorType& type) {
  mlir::MLIRContext* context = builder_.getContext();
  inputNames_.push_back(name);
  std::vector<ops::Symbol> symbols;
  ops::collectSymbols(type.shape, symbols);
  for (const ops::Symbol& symbol : symbols) {
    symbolNames_.try_emplace(symbol.name, 1);
  }
  return record(function_.front().addArgument(
      nn::toMlir(context, type), nn::withTensorName(nn::nodeLocation(context, name), name)));
}

Value Builder::constant(ops::Tensor tensor) {
  constantBytes_ += tensor.view().byteSize();
  require(constantBytes_ <= constantLimit_, "the model's constants expand beyond the limit of ",
          constantLimit_, " bytes for a model of its size");
  return record(nn::constant(builder_, location_, std::move(tensor)));
}

void Builder::allowConstantsFor(int64_t bytes) { constantLimit_ += bytes * kMaxConstantGrowth; }

bool Builder::isFull() const {
  return std::ssize(records_) > kMaxTensors || constantBytes_ > constantLimit_;
}

Dim Builder::newSymbol(const std::string& hint, ops::Interval range) {
  std::string name = hint;
  while (!symbolNames_.try_emplace(name, 1).second) {
    name = text(hint, '_', ++symbolNames_[hint]);
  }
  return Dim(ops::Symbol{name, range});
}

Values Builder::emit(const ops::Op& op, const Values& operands) {
  llvm::SmallVector<mlir::Value> values;
  for (const Value operand : operands) {
    require(static_cast<bool>(operand), "an operand is missing");
    values.push_back(operand.record_->ir);
  }
  if (std::optional<Values> constants = fold(op, operands)) {
    return *std::move(constants);
  }
  if (operands.size() == 1 && !operands[0].record_->quantized.empty()) {
    if (const Value moved = moveQuantized(op, operands[0])) {
      return {moved};
    }
  }
  Values results;
  for (const mlir::Value result :
       orRefuse(nn::tryEmit(builder_, location_, op, values))->getResults()) {
    results.push_back(record(result));
  }
  if (std::holds_alternative<ops::Dequantize>(op) && operands[0].constant()) {
    results[0].record_->quantized = operands;
  }
  if (std::optional<Dims> contents = inferContents(op, operands, results[0])) {
    results[0] = withContents(results[0], *std::move(contents));
  }
  return results;
}

/// A value whose symbols have all dropped out is a constant.
Value Builder::withContents(Value value, Dims contents) {
  if (!llvm::all_of(contents, [](const Dim& element) { return element.isConstant(); })) {
    value.record_->contents = std::move(contents);
    return value;
  }
  ops::Tensor numbers(ElementType::i64, ops::extentsOf(value.type().shape));
  std::ranges::transform(contents, numbers.as<int64_t>().begin(), &Dim::value);
  return emit(ops::Cast{value.element()}, {constant(std::move(numbers))})[0];
}

std::optional<Values> Builder::fold(const ops::Op& op, const Values& operands) {
  if (!isWorthFolding(op) ||
      !llvm::all_of(operands, [](Value operand) { return operand.constant().has_value(); })) {
    return std::nullopt;
  }
  mlir::MLIRContext* context = builder_.getContext();
  const mlir::DictionaryAttr attributes = nn::attributesOf(context, op).getDictionary(context);
  if (llvm::any_of(attributes, [](mlir::NamedAttribute attribute) {
        return mlir::isa<nn::DimsAttr>(attribute.getValue());
      })) {
    return std::nullopt;
  }
  std::vector<const void*> key{ops::nameOf(op).data(), attributes.getAsOpaquePointer()};
  std::vector<ops::TensorView> inputs;
  std::vector<ops::TensorType> types;
  int64_t budget = kFoldingBudget;
  for (const Value operand : operands) {
    key.push_back(operand.record_);
    inputs.push_back(*operand.constant());
    types.push_back(operand.type());
    budget += inputs.back().size();
  }
  if (const auto known = folded_.find(key); known != folded_.end()) {
    return known->second;
  }
  std::vector<ops::Tensor> tensors;
  for (const ops::TensorType& type : orRefuse(ops::inferTypes(op, types))) {
    const int64_t size = ops::elementCount(type.shape).value();
    const bool hasRoom = constantBytes_ + type.byteSize() <= constantLimit_ / 2;
    if (size > (hasRoom ? budget : kAlwaysFolded)) {
      return std::nullopt;
    }
    tensors.emplace_back(type.element, ops::extentsOf(type.shape));
  }
  orRefuse(kernels::reference::run(
      op, inputs,
      llvm::map_to_vector<3>(tensors, [](ops::Tensor& tensor) { return tensor.mutableView(); })));
  Values results;
  for (ops::Tensor& tensor : tensors) {
    results.push_back(constant(std::move(tensor)));
  }
  return folded_[key] = results;
}

/// Transposes or reshapes the integers instead, so that the dequantize stays next to its user.
Value Builder::moveQuantized(const ops::Op& op, Value weights) {
  Values operands = weights.record_->quantized;
  std::optional<int64_t> axis = weights.record_->ir.getDefiningOp<nn::DequantizeOp>().spec().axis;
  const auto* transpose = std::get_if<ops::Transpose>(&op);
  const auto* reshape = std::get_if<ops::Reshape>(&op);
  if (!transpose && !reshape) {
    return {};
  }
  operands[0] = emit(op, {operands[0]})[0];
  if (operands[1].rank() > 0) {
    axis = transpose ? ops::inversePermutation(transpose->permutation)[*axis]
                     : axisAfterReshape(weights.shape(), *axis, reshape->shape);
  }
  return axis ? emit(ops::Dequantize{*axis}, operands)[0] : Value();
}

Value Builder::widen(Value value) {
  if (!value || value.element() != ElementType::f16) {
    return value;
  }
  Value& wide = value.record_->wide;
  if (!wide) {
    wide = emit(ops::Cast{ElementType::f32}, {value})[0];
  }
  return wide;
}

Value Builder::narrow(Value value) {
  if (!value || value.element() != ElementType::f32) {
    return value;
  }
  const Value narrowed = emit(ops::Cast{ElementType::f16}, {value})[0];
  narrowed.record_->wide = value;
  return narrowed;
}

std::vector<std::string> Builder::inputsBehind(Value value) const {
  llvm::SetVector<mlir::Value> behind;
  behind.insert(value.record_->ir);
  std::vector<std::string> names;
  for (size_t index = 0; index < behind.size(); ++index) {
    if (mlir::Operation* op = behind[index].getDefiningOp()) {
      behind.insert_range(op->getOperands());
    } else {
      names.push_back(inputNames_[mlir::cast<mlir::BlockArgument>(behind[index]).getArgNumber()]);
    }
  }
  return names;
}

mlir::OwningOpRef<mlir::ModuleOp> Builder::finish(std::span<const std::string> names,
                                                  const Values& outputs) {
  mlir::Operation* returned = mlir::func::ReturnOp::create(
      builder_, builder_.getUnknownLoc(),
      llvm::map_to_vector(outputs, [](Value output) { return output.record_->ir; }));
  mlir::Block& body = function_.front();
  function_.setType(builder_.getFunctionType(body.getArgumentTypes(), returned->getOperandTypes()));
  for (const auto& [index, name] : llvm::enumerate(inputNames_)) {
    function_.setArgAttr(index, nn::kNameAttribute, builder_.getStringAttr(name));
  }
  for (const auto& [index, name] : llvm::enumerate(names)) {
    function_.setResultAttr(index, nn::kNameAttribute, builder_.getStringAttr(name));
  }
  eraseUnused(body);
  nn::releaseDeadBlobs(*module_);
  return std::move(module_);
}

}  // namespace quench::frontend
