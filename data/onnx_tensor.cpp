#include "data/onnx_tensor.h"

#include <algorithm>
#include <array>
#include <bit>

#include "onnx/onnx_pb.h"

#include "data/files.h"
#include "data/memory_guard.h"

namespace quench::data {
namespace {

using onnx::TensorProto;
using ops::ElementType;

static_assert(std::endian::native == std::endian::little, "raw_data is little-endian");

constexpr auto kTypes = std::to_array<std::pair<ElementType, int32_t>>({
    {ElementType::f32, TensorProto::FLOAT},
    {ElementType::f16, TensorProto::FLOAT16},
    {ElementType::f64, TensorProto::DOUBLE},
    {ElementType::i8, TensorProto::INT8},
    {ElementType::u8, TensorProto::UINT8},
    {ElementType::i16, TensorProto::INT16},
    {ElementType::u16, TensorProto::UINT16},
    {ElementType::i32, TensorProto::INT32},
    {ElementType::u32, TensorProto::UINT32},
    {ElementType::i64, TensorProto::INT64},
    {ElementType::u64, TensorProto::UINT64},
    {ElementType::boolean, TensorProto::BOOL},
});

/// The repeated field that holds elements of type `T` when there is no raw data.
template <class T>
const auto& typedField(const TensorProto& proto) {
  if constexpr (std::is_same_v<T, float>) {
    return proto.float_data();
  } else if constexpr (std::is_same_v<T, double>) {
    return proto.double_data();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return proto.int64_data();
  } else if constexpr (std::is_same_v<T, uint32_t> || std::is_same_v<T, uint64_t>) {
    return proto.uint64_data();
  } else {
    return proto.int32_data();
  }
}

template <class T>
Result<ops::Tensor> fromTypedField(const TensorProto& proto, const ops::Extents& shape) {
  const auto& field = typedField<T>(proto);
  QUENCH_REQUIRE(field.size() == ops::elementCount(shape), "its shape ", shape, " needs ",
                 ops::elementCount(shape), " values, but it holds ", field.size());
  ops::Tensor tensor(ops::elementTypeOf<T>(), shape);
  std::ranges::transform(field, tensor.as<T>().begin(), [](auto value) {
    if constexpr (std::is_same_v<T, ops::Half>) {
      return std::bit_cast<ops::Half>(static_cast<uint16_t>(value));
    } else {
      return static_cast<T>(value);
    }
  });
  return tensor;
}

Result<ops::NamedTensor> parseTensor(const std::string& bytes) {
  TensorProto proto;
  QUENCH_REQUIRE(proto.ParseFromString(bytes) && proto.has_data_type(),
                 describeMismatch(bytes, "a complete ONNX tensor"));
  QUENCH_ASSIGN(ops::Tensor tensor, tensorFromOnnx(proto));
  return ops::NamedTensor{proto.name(), std::move(tensor)};
}

}  // namespace

Result<ElementType> elementTypeFromOnnx(int32_t type) {
  for (const auto& [element, number] : kTypes) {
    if (number == type) {
      return element;
    }
  }
  QUENCH_REQUIRE(TensorProto::DataType_IsValid(type), "the element type ", type, " is unknown");
  return fail("the element type ",
              lowerCase(TensorProto::DataType_Name(static_cast<TensorProto::DataType>(type))),
              " is not supported");
}

int32_t onnxType(ElementType element) {
  return std::ranges::find(kTypes, element, &std::pair<ElementType, int32_t>::first)->second;
}

Result<ops::Tensor> tensorFromOnnx(const TensorProto& proto) {
  QUENCH_REQUIRE(proto.data_location() != TensorProto::EXTERNAL,
                 "its data is in an external file; save it with the data inside");
  QUENCH_ASSIGN(const ElementType element, elementTypeFromOnnx(proto.data_type()));
  QUENCH_REQUIRE(std::cmp_less_equal(proto.dims_size(), ops::kMaxRank), "its rank of ",
                 proto.dims_size(), " is above the limit of ", ops::kMaxRank);
  const ops::Extents shape(proto.dims().begin(), proto.dims().end());
  QUENCH_TRY(ops::checkLimits({element, ops::shapeOf(shape)}));
  return guardMemory([&]() -> Result<ops::Tensor> {
    const std::string& raw = proto.raw_data();
    if (raw.empty()) {
      return ops::withType(element, [&]<class T> { return fromTypedField<T>(proto, shape); });
    }
    const ops::TensorView view{element, shape, reinterpret_cast<const std::byte*>(raw.data())};
    QUENCH_REQUIRE(std::ssize(raw) == view.byteSize(), view.type(), " needs ", view.byteSize(),
                   " bytes, but it holds ", raw.size());
    return ops::Tensor(view);
  });
}

Result<ops::NamedTensor> readOnnxTensor(const std::filesystem::path& path) {
  QUENCH_ASSIGN(const std::string bytes, readFile(path));
  return within(guardMemory([&] { return parseTensor(bytes); }), path.string());
}

}  // namespace quench::data
