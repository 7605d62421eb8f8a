// Each test breaks one rule of a valid program, and loads the artifact that is written from it.
#include "artifact/reader.h"
#include "artifact/writer.h"
#include "tests/artifact/small_program.h"
#include "tests/support/outcomes.h"

namespace quench::artifact {
namespace {

class Validation : public ::testing::Test, protected testing::SmallProgram {
 protected:
  /// Restores the valid program afterwards.
  void expectRefusal(const std::string& cause) {
    const std::string file = write(program);
    const Result<Program> loaded = read(testing::bytesOf(file));
    EXPECT_THAT(loaded.ok() ? Status() : loaded.error(), testing::FailsWith(cause));
    program = valid;
  }

  const Program valid = program;
  ops::Graph& graph = program.graph;
  std::vector<Buffer>& buffers = program.memory.buffers;
  std::vector<Placement>& placements = program.memory.placements;
};

TEST_F(Validation, EachTensorIsDefinedOnceBeforeItIsUsed) {
  graph.nodes[0].inputs[0] = 99;
  expectRefusal("op 'op0' (reshape): tensor 99 does not exist");
  graph.nodes[0].outputs[0] = 98;
  expectRefusal("tensor 98 does not exist");
  graph.outputs[0].value = 97;
  expectRefusal("output 'output0': tensor 97 does not exist");
  std::swap(graph.nodes[0], graph.nodes[1]);
  expectRefusal("tensor 1 is used before it is defined");
  graph.nodes[0].outputs[0] = image;
  expectRefusal("tensor 0 is defined twice");
  graph.values.push_back(graph.values[batch]);
  placements.push_back(placements[batch]);
  expectRefusal("is never defined");
  graph.outputs.push_back(graph.outputs[0]);
  expectRefusal("two outputs are named 'output0'");
}

TEST_F(Validation, EachOpFollowsItsTypeRule) {
  graph.nodes[1].inputs.pop_back();
  expectRefusal("expected 3 operands, got 2");
  graph.values[pooled].type.shape[1] = 3;
  expectRefusal("declared as [f32[1, 3, 2, 2]] but are [f32[1, 2, 2, 2]]");
  graph.values[image].type.shape = {int64_t{1} << 32, int64_t{1} << 32};
  expectRefusal("has more than");
  graph.values[image].type.shape = {-3, -3, 2};
  expectRefusal("negative dimension");
}

TEST_F(Validation, AConstantHasTheBytesThatItsLayoutNeeds) {
  const auto constant = [&]() -> ops::Constant& { return *graph.values[weights].constant; };
  constant().bytes = constant().bytes.first(7);
  expectRefusal("bytes, but has 7");
  constant().layout.groups = 3;
  expectRefusal("3 groups do not divide 4 outputs");
  constant().layout.inputBlock = 0;
  expectRefusal("block of 0 is outside");
  graph.nodes[0].inputs[0] = weights;
  expectRefusal("is packed, but is not used as weights");
}

TEST_F(Validation, AnEncodingSuitsItsWeights) {
  const auto encode = [&](ops::WeightEncoding encoding, int64_t inputsPerMultiplier) {
    graph.values[weights].constant->layout.encoding = encoding;
    graph.values[weights].constant->layout.inputsPerMultiplier = inputsPerMultiplier;
  };
  encode(ops::WeightEncoding::f16, 0);
  expectRefusal("weights of i8 cannot have the encoding f16");
  encode(ops::WeightEncoding::plain, 32);
  expectRefusal("the encoding plain has no multipliers");
  for (const int64_t run : {int64_t{0}, int64_t{-8}, int64_t{12}, int64_t{1} << 62}) {
    encode(ops::WeightEncoding::i4, run);
    expectRefusal(text(run, " inputs cannot share a multiplier"));
  }
  encode(ops::WeightEncoding::i4, 32);
  expectRefusal("takes 320 bytes, but has 256");
}

TEST_F(Validation, ATensorLiesInsideItsBuffer) {
  placements[part].buffer = 4;
  expectRefusal("there is no buffer 4");
  placements[part].pitch = 1;
  expectRefusal("a pitch of 1 does not suit");
  placements[part].pitch = 5;
  expectRefusal("outside its buffer of 36 bytes");
  for (const int64_t offset : {int64_t{-1}, int64_t{3}, INT64_MAX}) {
    placements[part].offset = offset;
    expectRefusal("outside its buffer of 36 bytes");
  }
  buffers[1].size = 128;
  placements[batch] = {1, 2, 2};
  expectRefusal("offset 2 is not aligned for f32");
}

TEST_F(Validation, ABufferLiesInsideTheArenaAndApartFromOthers) {
  program.memory.arenaBytes = -1;
  expectRefusal("an arena of -1 bytes is out of range");
  program.memory.arenaBytes = 99;
  expectRefusal("buffer 2: its 36 bytes at 64 are outside the arena of 99");
  buffers[1].location = -64;
  expectRefusal("outside the arena");
  buffers[2].location = 72;
  expectRefusal("not aligned to 64 bytes");
  buffers[1].size = 65;
  expectRefusal("buffers 1 and 2 overlap while both are live");
  buffers[1].location = 64;
  expectRefusal("buffers 1 and 2 overlap while both are live");
}

TEST_F(Validation, TheCallersMemoryIsUsedOnlyAsItsPortAllows) {
  buffers[3].home = Home::arena;
  expectRefusal("output 'output0' is not dense in a buffer of its own");
  graph.outputs[0].value = graph.nodes[1].inputs[1];
  expectRefusal("output 'output0' is a constant");
  buffers[3].size = 64;
  expectRefusal("it is not the memory of output 0");
  buffers.push_back({Home::input, 1, 72});
  expectRefusal("there is no input 1");
  placements[integers].buffer = 0;
  expectRefusal("op 'op1': it writes into input 0");
  placements[integers].buffer = 3;
  expectRefusal("it writes another type into output 0");
}

TEST_F(Validation, AGroupIsAChainOfElementwiseOpsOfOneShape) {
  for (const FusedGroup group : {FusedGroup{2, 1}, {5, 2}, {UINT32_MAX, 2}}) {
    program.groups = {group};
    expectRefusal("is out of place");
  }
  program.groups.push_back({2, 2});
  expectRefusal("is out of place");
  program.groups = {{2, 3}};
  expectRefusal("op 'op4' cannot be fused");
}

TEST_F(Validation, AResultOverlapsItsInputOnlyAsAViewOrInPlace) {
  buffers[2].size = 64;
  placements[part].offset = 2;
  expectRefusal("op 'op4' writes over tensor");
  placements[part].pitch = 3;
  expectRefusal("op 'op4' writes over tensor");
  placements[integers].buffer = 2;
  expectRefusal("op 'op3' writes over tensor");
}

/// `whole` is f32[3, columns] and `part` its last two rows, where they lie with 8 columns. The
/// slice takes one from the other, or the concat puts the input's first row before `part`.
Status validateRowsInPlace(const ops::Dim& columns, bool joins) {
  const auto rows = [&](int64_t count) {
    return ops::Value{.type = {ops::ElementType::f32, {count, columns}}};
  };
  enum : ops::ValueId { input, whole, part, output, first };
  const ops::Slice lastRows{{1, 0}, {1, 1}, {2, columns}};
  Program program;
  program.graph = {{rows(3), rows(3), rows(2), rows(3), rows(1)},
                   {{"first", ops::Slice{{0, 0}, {1, 1}, {1, columns}}, {input}, {first}}},
                   {{"x", input}},
                   {{"y", output}}};
  std::vector<ops::Node>& nodes = program.graph.nodes;
  if (joins) {
    nodes.push_back({"rest", lastRows, {input}, {part}});
    nodes.push_back({"view", ops::Concat{0}, {first, part}, {whole}});
  } else {
    nodes.push_back({"all", ops::Unary{}, {input}, {whole}});
    nodes.push_back({"view", lastRows, {whole}, {part}});
  }
  nodes.push_back({"end", ops::Unary{}, {whole}, {output}});
  program.memory = {
      192,
      {{Home::input, 0, 96}, {Home::arena, 0, 96}, {Home::output, 0, 96}, {Home::arena, 128, 32}},
      {{0, 0, 8}, {1, 0, 8}, {1, 32, 8}, {2, 0, 8}, {3, 0, 8}}};
  return validate(program);
}

TEST(Sharing, AViewIsOneAtEverySize) {
  for (const bool joins : {false, true}) {
    EXPECT_THAT(validateRowsInPlace(8, joins), testing::Succeeds());
    EXPECT_THAT(validateRowsInPlace(ops::Dim(ops::Symbol{"n", {1, 8}}), joins),
                testing::FailsWith("op 'view' writes over tensor"));
  }
}

TEST_F(Validation, ATensorWithoutABufferStaysInItsGroup) {
  graph.nodes[4].inputs[0] = sums;
  expectRefusal("has no buffer, but leaves its fused group, band or region");
  program.groups.clear();
  expectRefusal("has no buffer, but leaves its fused group, band or region");
  placements[sums].pitch = 5;
  expectRefusal("it has no buffer, but is not dense");
  placements[pooled].buffer = kNoBuffer;
  expectRefusal("output 'output0' has no buffer");
}

}  // namespace
}  // namespace quench::artifact
