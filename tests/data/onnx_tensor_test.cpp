#include "data/onnx_tensor.h"

#include "onnx/onnx_pb.h"

#include "tests/data/file_test.h"

namespace quench::data {
namespace {

using onnx::TensorProto;
using OnnxTestData = FileTest;

TensorProto protoOf(int32_t type, const ops::Extents& shape) {
  TensorProto proto;
  proto.set_data_type(type);
  proto.mutable_dims()->Add(shape.begin(), shape.end());
  return proto;
}

std::string serialized(const Tensor& tensor, const std::string& name = "") {
  TensorProto proto = protoOf(onnxType(tensor.element()), tensor.shape());
  proto.set_name(name);
  proto.set_raw_data(tensor.view().data, tensor.view().byteSize());
  return proto.SerializeAsString();
}

TEST(OnnxTensor, ReadsTypedFields) {
  TensorProto half = protoOf(TensorProto::FLOAT16, {});
  half.add_int32_data(0x3e00);
  EXPECT_EQ(ops::elementAsDouble(must(tensorFromOnnx(half)), 0), 1.5);
  TensorProto bytes = protoOf(TensorProto::INT8, {1});
  bytes.add_int32_data(-30);
  EXPECT_EQ(must(tensorFromOnnx(bytes)), ramp<int8_t>({1}, -30));
  TensorProto words = protoOf(TensorProto::UINT32, {1});
  words.add_uint64_data(4000000000);
  EXPECT_EQ(must(tensorFromOnnx(words)), ramp<uint32_t>({1}, 4000000000));
}

TEST(OnnxTensor, RefusesWhatItCannotHold) {
  TensorProto proto = protoOf(TensorProto::FLOAT, {100000, 100000});
  EXPECT_THAT(tensorFromOnnx(proto), FailsWith("needs 10000000000 values, but it holds 0"));
  proto.set_raw_data("abc");
  EXPECT_THAT(tensorFromOnnx(proto), FailsWith("bytes, but it holds 3"));
  proto.set_data_location(TensorProto::EXTERNAL);
  EXPECT_THAT(tensorFromOnnx(proto), FailsWith("external"));
  EXPECT_THAT(tensorFromOnnx(protoOf(TensorProto::FLOAT, {-2})), FailsWith("negative"));
  EXPECT_THAT(elementTypeFromOnnx(TensorProto::STRING), FailsWith("string is not supported"));
  EXPECT_THAT(elementTypeFromOnnx(999), FailsWith("999 is unknown"));
}

TEST_F(OnnxTestData, EachFolderIsOneSample) {
  write("set_0/input_0.pb", serialized(ramp({2})));
  write("set_0/input_1.pb", serialized(ramp({2}, 5.0F)));
  write("set_0/output_0.pb", serialized(ramp({7})));
  write("set_1/input_0.pb", serialized(ramp({2}, 5.0F), "b"));
  write("set_1/input_1.pb", serialized(ramp({2}), "a"));
  const std::vector<InputSpec> specs{{"a", ElementType::f32, {2}}, {"b", ElementType::f32, {2}}};
  const DataSet data = must(DataSet::open(folder, specs, {}));
  ASSERT_EQ(data.size(), 2U);
  EXPECT_TRUE(data.notes().empty());
  for (const size_t index : {0, 1}) {
    EXPECT_THAT(must(data.load(index)).inputs, ElementsAre(ramp({2}), ramp({2}, 5.0F)));
  }
  std::filesystem::remove(folder / "set_0/input_1.pb");
  EXPECT_THAT(DataSet::open(folder, specs, {}), FailsWith("the model has 2 inputs"));
}

TEST_F(OnnxTestData, ASingleFileFeedsASingleInput) {
  const std::string bytes = serialized(ramp({1, 4}), "other");
  EXPECT_EQ(inputOf(must(openFor(write("a.pb", bytes), {1, 4}))), ramp({1, 4}));
  EXPECT_THAT(openFor(write("a.pb", bytes.substr(0, bytes.size() - 1)), {1, 4}),
              FailsWith("a.pb: is not a complete ONNX tensor"));
}

}  // namespace
}  // namespace quench::data
