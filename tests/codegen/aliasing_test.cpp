#include "codegen/aliasing.h"

#include "tests/support/worked_graph.h"

namespace quench::codegen {
namespace {

using artifact::Home;
using artifact::Placement;
using ops::ValueId;

class Aliasing : public ::testing::Test, protected testing::WorkedGraph {
 protected:
  /// A tensor that starts in a buffer of its own.
  ValueId fresh(const ops::Extents& shape) { return read(input(ops::ElementType::f32, shape)); }
  /// Reads a tensor with an op that shares no memory.
  ValueId read(ValueId value) { return apply(ops::Softmax{}, {value}); }
  ValueId negate(ValueId value) { return apply(ops::Unary{ops::UnaryKind::neg}, {value}); }
  ValueId columns(ValueId matrix, int64_t first, int64_t count, int64_t step = 1) {
    const ops::Dim rows = graph.typeOf(matrix).shape[0];
    return apply(ops::Slice{{0, first}, {1, step}, {rows, count}}, {matrix});
  }

  artifact::MemoryPlan plan() const {
    artifact::Program program{graph};
    assignBuffers(program);
    return program.memory;
  }
  Placement placeOf(ValueId value) const { return plan().placements[value]; }
  uint32_t bufferOf(ValueId value) const { return placeOf(value).buffer; }
  Home homeOf(ValueId value) const { return plan().buffers[bufferOf(value)].home; }
};

TEST_F(Aliasing, AnElementwiseOpOverwritesAnOperandOnlyAtItsLastUse) {
  const ValueId operand = fresh({2, 8});
  const ValueId early = negate(operand);
  const ValueId last = negate(operand);
  EXPECT_NE(bufferOf(early), bufferOf(operand));
  EXPECT_EQ(placeOf(last), placeOf(operand));
}

TEST_F(Aliasing, InputsAndOutputsAreNotOverwritten) {
  const ValueId afterInput = negate(input(ops::ElementType::f32, {8}));
  const ValueId result = fresh({8});
  output(result);
  const ValueId afterOutput = negate(result);
  EXPECT_EQ(homeOf(afterInput), Home::arena);
  EXPECT_EQ(homeOf(afterOutput), Home::arena);
}

TEST_F(Aliasing, AChainThatEndsInAnOutputWorksInTheCallersMemory) {
  const ValueId start = fresh({2, 8});
  output(apply(ops::Reshape{{16}}, {negate(start)}));
  EXPECT_EQ(homeOf(start), Home::output);
}

TEST_F(Aliasing, AReshapeOfAnInputIsAViewUnlessItIsAnOutput) {
  const ValueId source = input(ops::ElementType::f32, {2, 8});
  const ValueId view = apply(ops::Reshape{{16}}, {source});
  const ValueId copy = apply(ops::Reshape{{4, 4}}, {source});
  output(copy);
  EXPECT_EQ(placeOf(view), (Placement{bufferOf(source), 0, 16}));
  EXPECT_EQ(homeOf(copy), Home::output);
}

TEST_F(Aliasing, ATensorIsNotOverwrittenWhileAViewOfItIsLive) {
  const ValueId whole = fresh({2, 8});
  const ValueId view = columns(whole, 4, 4);
  const ValueId negated = negate(whole);
  read(view);
  EXPECT_EQ(placeOf(view), (Placement{bufferOf(whole), 16, 8}));
  EXPECT_NE(bufferOf(negated), bufferOf(whole));
}

TEST_F(Aliasing, AnOperandIsNotOverwrittenIfAnotherIsPartOfIt) {
  const ValueId whole = fresh({2, 8});
  const ValueId row = apply(ops::Slice{{0, 0}, {1, 1}, {1, 8}}, {whole});
  const ValueId sum = apply(ops::Binary{}, {whole, row});
  EXPECT_EQ(bufferOf(row), bufferOf(whole));
  EXPECT_NE(bufferOf(sum), bufferOf(whole));
}

TEST_F(Aliasing, StridedAndNarrowSlicesAreCopies) {
  const ValueId whole = fresh({2, 8});
  const ValueId strided = columns(whole, 0, 4, 2);
  const ValueId narrow = columns(whole, 0, 3);
  EXPECT_NE(bufferOf(strided), bufferOf(whole));
  EXPECT_NE(bufferOf(narrow), bufferOf(whole));
}

TEST_F(Aliasing, AReshapeOfSomeChannelsIsACopy) {
  const ValueId whole = fresh({2, 8});
  const ValueId flat = apply(ops::Reshape{{8}}, {columns(whole, 4, 4)});
  EXPECT_NE(bufferOf(flat), bufferOf(whole));
}

TEST_F(Aliasing, ThePartsOfNestedConcatsAreWrittenInPlace) {
  const ValueId a = fresh({2, 4});
  const ValueId b = fresh({2, 5});
  const ValueId c = fresh({2, 6});
  const ValueId whole = apply(ops::Concat{1}, {a, apply(ops::Concat{1}, {b, c})});
  EXPECT_EQ(placeOf(a), (Placement{bufferOf(whole), 0, 15}));
  EXPECT_EQ(placeOf(b), (Placement{bufferOf(whole), 16, 15}));
  EXPECT_EQ(placeOf(c), (Placement{bufferOf(whole), 36, 15}));
}

TEST_F(Aliasing, APartThatIsReshapedIsAViewOnlyWhereItStaysDense) {
  const ValueId part = fresh({2, 4});
  read(apply(ops::Reshape{{8}}, {part}));
  const ValueId beside = apply(ops::Concat{1}, {fresh({2, 4}), part});
  const ValueId below = apply(ops::Concat{0}, {fresh({2, 4}), part});
  EXPECT_NE(bufferOf(part), bufferOf(beside));
  EXPECT_EQ(placeOf(part), (Placement{bufferOf(below), 32, 4}));
}

TEST_F(Aliasing, AConcatIsNotOverwrittenWhileAPartOfItIsLive) {
  const ValueId part = fresh({2, 4});
  const ValueId whole = apply(ops::Concat{1}, {part, part});
  const ValueId negated = negate(whole);
  read(part);
  EXPECT_EQ(placeOf(part), (Placement{bufferOf(whole), 0, 8}));
  EXPECT_NE(bufferOf(negated), bufferOf(whole));
}

}  // namespace
}  // namespace quench::codegen
