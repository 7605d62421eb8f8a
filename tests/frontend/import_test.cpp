// What the command line cannot show: the IR that import builds, with static and symbolic shapes.
#include "frontend/import.h"

#include <gmock/gmock.h>

#include "onnx/defs/parser.h"

#include "data/files.h"
#include "ir/to_graph.h"

namespace quench::frontend {
namespace {

using ops::Dim;
using testing::ElementsAre;

class Import : public testing::Test {
 protected:
  /// Imports a graph in ONNX's text format, whose one input is `x`.
  void import(const std::string& graph, const ops::Shape& shape) {
    onnx::ModelProto proto;
    const std::string source = R"(<ir_version: 10, opset_import: ["": 19]>)" + graph;
    const auto parsed = onnx::OnnxParser::Parse(proto, source.c_str());
    ASSERT_TRUE(parsed.IsOK()) << parsed.ErrorMessage();
    const std::string path = text(testing::TempDir(), "import-", getpid(), ".onnx");
    ASSERT_TRUE(data::writeFile(path, proto.SerializeAsString()).ok());
    Result<OnnxModel> model = OnnxModel::load(path);
    std::filesystem::remove(path);
    ASSERT_TRUE(model.ok()) << model.error().message();
    auto module = importModel(*context_, *std::move(model), {.shapes = {{"x", shape}}});
    ASSERT_TRUE(module.ok()) << module.error().message();
    module_ = *std::move(module);
    graph_ = nn::toGraph(*nn::mainFunction(*module_))->graph;
  }

  ops::Shape resultShape() const { return graph_.typeOf(graph_.outputs.at(0).value).shape; }

  /// `kind node tensor` for each op.
  std::vector<std::string> listing() const {
    std::vector<std::string> lines;
    lines.reserve(graph_.nodes.size());
    for (const ops::Node& node : graph_.nodes) {
      lines.push_back(
          text(ops::kindOf(node.op), ' ', node.name, ' ', graph_.values[node.outputs[0]].name));
    }
    return lines;
  }

  const Dim batch{ops::Symbol{"batch", {1, 8}}};
  const Dim length{ops::Symbol{"length", {4, 512}}};

 private:
  std::unique_ptr<mlir::MLIRContext> context_ = nn::makeContext();
  mlir::OwningOpRef<mlir::ModuleOp> module_;
  ops::Graph graph_;
};

TEST_F(Import, NamesTheOpThatOutlivesTheTransposes) {
  ASSERT_NO_FATAL_FAILURE(import(R"(g (float[] x) => (float[] y) <float[1, 2, 1, 1] w = {1, 2}> {
    c = Conv(x, w)
    same = Identity(c)
    [Conv_0] y = Relu(same)
  })",
                                 {1, 2, 3, 3}));
  EXPECT_THAT(listing(), ElementsAre("transpose Conv_0_ ", "conv Conv_0_ c", "transpose Conv_0_ ",
                                     "clamp Conv_0 y"));
}

TEST_F(Import, KeepsADequantizeOfWeightsNextToItsUser) {
  ASSERT_NO_FATAL_FAILURE(import(R"(g (float[] x) => (float[] y)
      <int8[2, 3] q = {1, 2, 3, 4, 5, 6}, float[3] scales = {0.5, 1.0, 2.0}> {
    w = DequantizeLinear<axis = 1>(q, scales)
    [fc] y = Gemm(x, w)
  })",
                                 {1, 2}));
  EXPECT_THAT(listing(), ElementsAre("dequantize fc ", "linear fc y"));
}

TEST_F(Import, LeavesALargeFillToRunTime) {
  ASSERT_NO_FATAL_FAILURE(import(R"(g (float[] x) => (float[] y) {
    shape = Shape(x)
    [fill] y = ConstantOfShape(shape)
  })",
                                 {1 << 15, 1 << 15}));
  EXPECT_THAT(listing(), ElementsAre("broadcast fill y"));
}

TEST_F(Import, EvaluatesShapeArithmeticOnSymbols) {
  ASSERT_NO_FATAL_FAILURE(import(R"(g (float[] x) => (float[] y)
      <int64[1] zero = {0}, int64 one = {1}, int64[2] rest = {4, -1}> {
    shape = Shape(x)
    narrow = Cast<to = 6>(shape)
    wide = Cast<to = 7>(narrow)
    batch = Gather(wide, zero)
    length = Gather(wide, one)
    rows = Mul(batch, length)
    target = Concat<axis = 0>(rows, rest)
    [heads] y = Reshape(x, target)
  })",
                                 {batch, length, 64}));
  EXPECT_EQ(resultShape(), (ops::Shape{batch * length, 4, 16}));
  EXPECT_THAT(listing(), ElementsAre("reshape heads y"));
}

/// This is how PyTorch writes `x.expand(n, -1)`.
TEST_F(Import, SettlesComparisonsByTheSymbolsRanges) {
  ASSERT_NO_FATAL_FAILURE(
      import(R"(g (float[] x) => (float[] y) <int64[1] open = {-1}, int64[1] one = {1}> {
    length = Shape<start = 1>(x)
    asked = Concat<axis = 0>(length, open)
    isOpen = Equal(asked, open)
    shape = Where(isOpen, one, asked)
    y = Expand(x, shape)
  })",
             {1, length}));
  EXPECT_EQ(resultShape(), (ops::Shape{length, length}));
}

TEST_F(Import, CountsUpToASymbol) {
  ASSERT_NO_FATAL_FAILURE(
      import(R"(g (float[] x) => (int64[] y) <int64 zero = {0}, int64 two = {2}> {
    size = Size(x)
    y = Range(zero, size, two)
  })",
             {length}));
  EXPECT_EQ(resultShape(), ops::Shape{ceilDiv(length, 2)});
}

TEST_F(Import, SlicesPoolsAndResizesASymbolicAxis) {
  ASSERT_NO_FATAL_FAILURE(import(R"(g (float[] x) => (float[] y)
      <int64[1] one = {1}, int64[1] last = {-1}, float[3] scales = {1.0, 1.0, 2.0}> {
    inner = Slice(x, one, last, last)
    pooled = MaxPool<kernel_shape = [2], strides = [2]>(inner)
    y = Resize(pooled, "", scales)
  })",
                                 {batch, 3, length}));
  EXPECT_EQ(resultShape(), (ops::Shape{batch, 3, floorDiv(length - 2, 2) * 2}));
}

}  // namespace
}  // namespace quench::frontend
