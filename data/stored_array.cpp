#include "data/stored_array.h"

#include <algorithm>
#include <mutex>

#include "data/memory_guard.h"

namespace quench::data {
namespace {

// In Fortran order each row is spread over the whole file, so one pass collects this much.
constexpr int64_t kRowCacheBytes = 32 << 20;

void reverseEachElement(const ops::MutableTensorView& tensor) {
  const int64_t width = ops::byteWidth(tensor.element);
  const std::byte* end = tensor.data + tensor.byteSize();
  for (std::byte* element = tensor.data; element != end; element += width) {
    std::reverse(element, element + width);
  }
}

}  // namespace

struct StoredArray::RowCache {
  std::mutex mutex;
  int64_t first = 0;
  ops::Tensor rows;
};

StoredArray::StoredArray(const ArrayLayout& layout, ReadBytes readBytes)
    : layout_(layout), readBytes_(std::move(readBytes)), cache_(std::make_shared<RowCache>()) {
  layout_.fortranOrder = layout.fortranOrder && layout.shape.size() > 1;
}

StoredArray::StoredArray(ops::Tensor tensor) : layout_{tensor.element(), tensor.shape()} {
  readBytes_ = [held = std::move(tensor)](int64_t offset, std::span<std::byte> buffer) {
    std::copy_n(held.view().data + offset, buffer.size(), buffer.begin());
    return Status();
  };
}

Result<ops::Tensor> StoredArray::read() const { return readRows(0, shape()); }

Result<ops::Tensor> StoredArray::readRow(int64_t row) const {
  ops::TensorView view{element(), shape()};
  view.shape[0] = 1;
  if (!layout_.fortranOrder || view.size() == 0) {
    return readRows(row, view.shape);
  }
  const int64_t rowsPerPass = std::max<int64_t>(kRowCacheBytes / view.byteSize(), 1);
  const std::scoped_lock lock(cache_->mutex);
  if (row < cache_->first || row >= cache_->first + cache_->rows.shape()[0]) {
    // Threads ask slightly out of order, so a pass starts a little before the row that caused it.
    const int64_t first = std::max<int64_t>(row - rowsPerPass / 8, 0);
    ops::Extents passShape = shape();
    passShape[0] = std::min(rowsPerPass, shape()[0] - first);
    cache_->rows = {};
    QUENCH_ASSIGN(cache_->rows, readRows(first, passShape));
    cache_->first = first;
  }
  view.data = cache_->rows.view().data + (row - cache_->first) * view.byteSize();
  return ops::Tensor(view);
}

Result<ops::Tensor> StoredArray::readRows(int64_t first, const ops::Extents& shape) const {
  const ops::TensorView wanted{element(), shape};
  QUENCH_REQUIRE(wanted.byteSize() <= kMaxReadBytes, wanted.type(), " is beyond the limit of ",
                 kMaxReadBytes, " bytes for one array");
  return guardMemory([&]() -> Result<ops::Tensor> {
    ops::Tensor tensor(element(), shape);
    const ops::MutableTensorView rows = tensor.mutableView();
    if (rows.size() == 0) {
      return tensor;
    }
    // `first` is zero unless the array is in Fortran order or a single row is wanted.
    QUENCH_TRY(layout_.fortranOrder
                   ? gatherFortranRows(first, rows)
                   : readBytes_(layout_.offset + first * rows.byteSize(), rows.bytes()));
    if (layout_.bigEndian) {
      reverseEachElement(rows);
    }
    return tensor;
  });
}

Status StoredArray::gatherFortranRows(int64_t first, const ops::MutableTensorView& rows) const {
  const int64_t width = ops::byteWidth(element());
  const int64_t rowCount = rows.shape[0];
  const ops::Ints strides = ops::stridesOf(rows.shape);
  // A column is one element of every row. Those of the wanted rows lie side by side in the file.
  std::vector<std::byte> column(rowCount * width);
  for (int64_t index = 0; index < strides[0]; ++index) {
    QUENCH_TRY(readBytes_(layout_.offset + (index * shape()[0] + first) * width, column));
    int64_t position = 0;
    int64_t rest = index;
    for (size_t axis = 1; axis < rows.rank(); ++axis) {
      position += rest % rows.shape[axis] * strides[axis];
      rest /= rows.shape[axis];
    }
    for (int64_t row = 0; row < rowCount; ++row) {
      std::copy_n(&column[row * width], width, rows.data + (row * strides[0] + position) * width);
    }
  }
  return {};
}

}  // namespace quench::data
