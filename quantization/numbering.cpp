#include "quantization/numbering.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

#include "ir/origin.h"
#include "transforms/matching.h"

namespace quench::quantization {
namespace {

/// Hands out names, none of them twice. They become keys in JSON, which must be UTF-8.
class Namer {
 public:
  /// Empty if the name is, or if it is taken.
  std::string tryTake(const std::string& name) {
    const std::string key = asUtf8(name);
    return uses_.try_emplace(key, 1).second ? key : "";
  }

  /// With `#2`, `#3`, … if need be.
  std::string take(const std::string& wanted) {
    const std::string stem = asUtf8(wanted);
    std::string name = stem;
    while (!uses_.try_emplace(name, 1).second) {
      name = text(stem, '#', ++uses_[stem]);
    }
    return name;
  }

 private:
  static std::string asUtf8(const std::string& name) {
    return llvm::json::isUTF8(name) ? name : llvm::json::fixUTF8(name);
  }

  llvm::StringMap<int> uses_;
};

std::string kindOf(mlir::Operation* op) { return ops::kindOf(nn::specOf(op)); }

/// Of the ops that one node has become, the first with the strongest claim goes by its plain name.
enum class Claim : uint8_t { weights, arithmetic, movement, none };

Claim claimOf(mlir::Operation* op) {
  if (mlir::isa<nn::TransposeOp, nn::ReshapeOp>(op)) {
    return Claim::none;
  }
  if (transforms::onlyMovesElements(op)) {
    return Claim::movement;
  }
  return ops::hasWeights(nn::specOf(op)) ? Claim::weights : Claim::arithmetic;
}

/// Equal constants are merged, so the location of one says little.
std::string ownNameOf(mlir::Value tensor) {
  return tensor.getDefiningOp<nn::ConstantOp>() ? "" : nn::tensorNameOf(tensor.getLoc());
}

/// For a tensor without a name of its own. Moved elements go by the tensor that they come from,
/// since a transpose or a reshape belongs to whichever node the passes have moved it up to.
std::string describe(mlir::Value tensor) {
  auto op = tensor.getDefiningOp<nn::CoreOp>();
  if (!op) {
    return tensor.getDefiningOp()
               ? nn::nodeNameOf(usersInOrder(tensor).front()->getLoc()) + "#constant"
               : nn::nodeNameOf(tensor.getLoc()) + "#input";
  }
  std::string source;
  for (mlir::Operation* mover = op;
       source.empty() && transforms::onlyMovesElements(mover) && !mlir::isa<nn::ConcatOp>(mover);
       mover = mover->getOperand(0).getDefiningOp()) {
    source = ownNameOf(mover->getOperand(0));
  }
  return text(source.empty() ? nn::nodeNameOf(op->getLoc()) : source, '#', kindOf(op));
}

}  // namespace

Numbering::Numbering(mlir::func::FuncOp function) {
  llvm::for_each(function.getArguments(), std::bind_front(&Numbering::add, this));
  for (nn::CoreOp op : function.getOps<nn::CoreOp>()) {
    opIndices_[op] = ops_.size();
    ops_.push_back(op);
    if (mlir::isa<nn::Quantizable>(*op)) {
      llvm::for_each(op.getDataOperands(), std::bind_front(&Numbering::add, this));
    }
    llvm::for_each(op->getResults(), std::bind_front(&Numbering::add, this));
  }
  // A constant that is an output needs a range too, if it is to leave as integers.
  llvm::for_each(function.front().getTerminator()->getOperands(),
                 std::bind_front(&Numbering::add, this));
}

void Numbering::add(mlir::Value value) {
  if (nn::typeOf(value).element == ops::ElementType::f32 &&
      tensorIndices_.try_emplace(value, tensors_.size()).second) {
    tensors_.push_back(value);
  }
}

std::vector<std::string> Numbering::opNames() const {
  Namer namer;
  std::vector<std::string> names(ops_.size());
  for (const Claim claim : {Claim::weights, Claim::arithmetic, Claim::movement}) {
    for (auto [op, name] : llvm::zip_equal(ops_, names)) {
      if (claimOf(op) == claim) {
        name = namer.tryTake(nn::nodeNameOf(op->getLoc()));
      }
    }
  }
  for (auto [op, name] : llvm::zip_equal(ops_, names)) {
    if (name.empty()) {
      name = namer.take(text(nn::nodeNameOf(op->getLoc()), '#', kindOf(op)));
    }
  }
  return names;
}

std::vector<std::string> Numbering::tensorNames() const {
  Namer namer;
  std::vector<std::string> names;
  names.reserve(tensors_.size());
  for (const mlir::Value tensor : tensors_) {
    names.push_back(namer.tryTake(ownNameOf(tensor)));
  }
  for (auto [tensor, name] : llvm::zip_equal(tensors_, names)) {
    if (name.empty()) {
      name = namer.take(describe(tensor));
    }
  }
  return names;
}

std::string Numbering::digest() const {
  const std::vector<std::string> tensors = tensorNames();
  const auto namesOf = [&](mlir::ValueRange values) {
    std::string names;
    for (const mlir::Value value : values) {
      names += contains(value) ? tensors[indexOf(value)] + '\n' : "";
    }
    return names;
  };
  uint64_t sum = 0;
  for (const auto [op, name] : llvm::zip_equal(ops_, opNames())) {
    if (const std::string results = namesOf(op->getResults()); !results.empty()) {
      sum += llvm::xxh3_64bits(
          text(name, '\n', kindOf(op), '\n', namesOf(op->getOperands()), '\n', results));
    }
  }
  return llvm::utohexstr(sum, /*LowerCase=*/true, /*Width=*/2 * sizeof(sum));
}

llvm::SmallVector<mlir::Operation*> usersInOrder(mlir::Value value) {
  auto users = llvm::to_vector(value.getUsers());
  llvm::sort(users, [](mlir::Operation* a, mlir::Operation* b) { return a->isBeforeInBlock(b); });
  users.erase(llvm::unique(users), users.end());
  return users;
}

}  // namespace quench::quantization
