// An array that stays in its file, so that one sample of a large stack costs one sample of memory.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/result.h"
#include "ops/tensor.h"

namespace quench::data {

/// Fills `buffer` from `offset` on, or fails. It must be safe to call from several threads.
using ReadBytes = std::function<Status(int64_t offset, std::span<std::byte> buffer)>;

struct ArrayLayout {
  ops::ElementType element = ops::ElementType::f32;
  ops::Extents shape;
  /// Of the first element.
  int64_t offset = 0;
  bool fortranOrder = false;
  bool bigEndian = false;
};

/// Reads give dense row-major tensors in the host's byte order. Threads may share one array.
class StoredArray {
 public:
  StoredArray(const ArrayLayout& layout, ReadBytes readBytes);
  /// For formats that cannot be read in part.
  explicit StoredArray(ops::Tensor tensor);

  ops::ElementType element() const { return layout_.element; }
  const ops::Extents& shape() const { return layout_.shape; }

  Result<ops::Tensor> read() const;
  /// One entry of the leading axis, which the result keeps with an extent of 1.
  Result<ops::Tensor> readRow(int64_t row) const;

 private:
  struct RowCache;

  Result<ops::Tensor> readRows(int64_t first, const ops::Extents& shape) const;
  Status gatherFortranRows(int64_t first, const ops::MutableTensorView& rows) const;

  ArrayLayout layout_;
  ReadBytes readBytes_;
  std::shared_ptr<RowCache> cache_;
};

struct NamedArray {
  std::string name;
  StoredArray array;
};

}  // namespace quench::data
