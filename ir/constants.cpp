#include "ir/constants.h"

#include "mlir/IR/AsmState.h"

namespace quench::nn {
namespace {

// Up to this size a constant is an attribute, which prints inline and which CSE can compare.
constexpr int64_t kMaxInlineElements = 64;

NNDialect& dialectOf(mlir::MLIRContext* context) { return *context->getLoadedDialect<NNDialect>(); }

llvm::ArrayRef<char> charsOf(const ops::TensorView& view) {
  return {reinterpret_cast<const char*>(view.data), static_cast<size_t>(view.byteSize())};
}

mlir::ElementsAttr inlineAttribute(mlir::RankedTensorType type, const ops::Tensor& tensor) {
  if (tensor.element() != ops::ElementType::boolean) {
    return mlir::DenseElementsAttr::getFromRawBuffer(type, charsOf(tensor));
  }
  llvm::SmallVector<bool> bits;
  for (const ops::Boolean bit : tensor.as<ops::Boolean>()) {
    bits.push_back(static_cast<bool>(bit));
  }
  return mlir::DenseElementsAttr::get(type, llvm::ArrayRef(bits));
}

mlir::ElementsAttr blobAttribute(mlir::RankedTensorType type, ops::Tensor tensor) {
  NNDialect& dialect = dialectOf(type.getContext());
  const llvm::ArrayRef<char> bytes = charsOf(tensor);
  auto release = [owner = std::move(tensor)](void*, size_t, size_t) mutable { owner = {}; };
  const auto attribute =
      mlir::DenseResourceElementsAttr::get(type, text("blob", dialect.blobsMade++),
                                           mlir::UnmanagedAsmResourceBlob::allocateWithAlign(
                                               bytes, alignof(uint64_t), std::move(release)));
  dialect.blobs.push_back(attribute.getRawHandle());
  return attribute;
}

ops::Tensor expand(mlir::DenseElementsAttr dense, const ops::TensorView& form) {
  ops::Tensor tensor(form.element, form.shape);
  if (form.element == ops::ElementType::boolean) {
    llvm::transform(dense.getValues<bool>(), tensor.as<ops::Boolean>().begin(),
                    [](bool bit) { return ops::Boolean(bit); });
    return tensor;
  }
  const llvm::ArrayRef<char> element = dense.getRawData();
  const std::span<std::byte> bytes = tensor.mutableView().bytes();
  for (size_t offset = 0; offset < bytes.size(); offset += element.size()) {
    std::memcpy(&bytes[offset], element.data(), element.size());
  }
  return tensor;
}

}  // namespace

mlir::OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

mlir::LogicalResult ConstantOp::verify() {
  const Result<ops::TensorType> type = fromMlir(getType());
  if (!type.ok() || !ops::isStatic(type->shape)) {
    return emitOpError(type.ok() ? "needs a static shape" : type.error().message());
  }
  if (auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(getValue())) {
    const llvm::ArrayRef<char> data = resource.getData();
    if (std::ssize(data) != type->byteSize() ||
        reinterpret_cast<uintptr_t>(data.data()) % ops::byteWidth(type->element) != 0) {
      return emitOpError(text("needs an aligned blob of ", type->byteSize(), " bytes, but has ",
                              data.size(), " bytes"));
    }
  } else if (!mlir::isa<mlir::DenseElementsAttr>(getValue())) {
    return emitOpError("needs a dense or dense_resource value");
  }
  return mlir::success();
}

mlir::Value constant(mlir::OpBuilder& builder, mlir::Location location, ops::Tensor tensor) {
  const mlir::RankedTensorType type = toMlir(builder.getContext(), tensor.type());
  const mlir::ElementsAttr value = tensor.size() <= kMaxInlineElements
                                       ? inlineAttribute(type, tensor)
                                       : blobAttribute(type, std::move(tensor));
  return ConstantOp::create(builder, location, type, value);
}

mlir::Value scalarConstant(mlir::OpBuilder& builder, mlir::Location location, float value,
                           size_t rank) {
  return constant(builder, location, ops::Tensor::of<float>(ops::Extents(rank, 1), {value}));
}

void replaceConstantOperand(mlir::OpOperand& use, ops::Tensor tensor) {
  mlir::Operation* old = use.get().getDefiningOp();
  mlir::OpBuilder builder(old);
  use.set(constant(builder, old->getLoc(), std::move(tensor)));
  if (old->use_empty()) {
    old->erase();
  }
}

std::optional<ops::TensorView> constantOf(mlir::Value value) {
  auto op = value.getDefiningOp<ConstantOp>();
  if (!op) {
    return std::nullopt;
  }
  const ops::TensorType type = typeOf(value);
  ops::TensorView view{type.element, ops::extentsOf(type.shape)};
  if (auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(op.getValue())) {
    view.data = reinterpret_cast<const std::byte*>(resource.getData().data());
    return view;
  }
  const auto dense = mlir::cast<mlir::DenseElementsAttr>(op.getValue());
  if (type.element != ops::ElementType::boolean &&
      std::ssize(dense.getRawData()) == view.byteSize()) {
    view.data = reinterpret_cast<const std::byte*>(dense.getRawData().data());
    return view;
  }
  const auto [entry, added] = dialectOf(op.getContext()).expandedConstants.try_emplace(dense);
  if (added) {
    entry->second = expand(dense, view);
  }
  return entry->second.view();
}

std::optional<double> scalarOf(mlir::Value value) {
  const std::optional<ops::TensorView> view = constantOf(value);
  if (!view || view->size() != 1) {
    return std::nullopt;
  }
  return ops::elementAsDouble(*view, 0);
}

void releaseDeadBlobs(mlir::Operation* root) {
  llvm::DenseSet<const void*> live;
  root->walk([&](ConstantOp op) {
    if (auto resource = mlir::dyn_cast<mlir::DenseResourceElementsAttr>(op.getValue())) {
      live.insert(resource.getRawHandle().getResource());
    }
  });
  std::erase_if(dialectOf(root->getContext()).blobs, [&](mlir::DenseResourceElementsHandle& blob) {
    const bool dead = !live.contains(blob.getResource());
    if (dead) {
      blob.getResource()->setBlob({});
    }
    return dead;
  });
}

}  // namespace quench::nn
