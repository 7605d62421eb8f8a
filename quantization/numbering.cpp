#include "quantization/numbering.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/JSON.h"

#include "ir/origin.h"

namespace quench::quantization {
namespace {

std::vector<std::string> madeUnique(std::vector<std::string> names) {
  llvm::StringMap<int> uses;
  for (std::string& name : names) {
    // They become keys in JSON, which must be UTF-8.
    const std::string stem = llvm::json::isUTF8(name) ? name : llvm::json::fixUTF8(name);
    for (name = stem; uses.contains(name);) {
      name = text(stem, '#', ++uses[stem]);
    }
    uses[name] = 1;
  }
  return names;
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
}

void Numbering::add(mlir::Value value) {
  if (nn::typeOf(value).element == ops::ElementType::f32 &&
      tensorIndices_.try_emplace(value, tensors_.size()).second) {
    tensors_.push_back(value);
  }
}

std::vector<std::string> Numbering::opNames() const {
  // The ops that only lay out a node's tensors yield its plain name to the one that computes.
  const auto onlyMoves = [](mlir::Operation* op) {
    return mlir::isa<nn::TransposeOp, nn::ReshapeOp>(op);
  };
  std::vector<std::string> names;
  names.reserve(ops_.size());
  for (mlir::Operation* op : ops_) {
    names.push_back(text(nn::nodeNameOf(op->getLoc()),
                         onlyMoves(op) ? text('#', op->getName().stripDialect()) : ""));
  }
  return madeUnique(std::move(names));
}

std::vector<std::string> Numbering::tensorNames() const {
  std::vector<std::string> names;
  for (const mlir::Value tensor : tensors_) {
    const std::string name = nn::tensorNameOf(tensor.getLoc());
    names.push_back(name.empty() ? text(nn::nodeNameOf(tensor.getLoc()), "#part") : name);
  }
  return madeUnique(std::move(names));
}

llvm::SmallVector<mlir::Operation*> usersInOrder(mlir::Value value) {
  auto users = llvm::to_vector(value.getUsers());
  llvm::sort(users, [](mlir::Operation* a, mlir::Operation* b) { return a->isBeforeInBlock(b); });
  users.erase(llvm::unique(users), users.end());
  return users;
}

}  // namespace quench::quantization
