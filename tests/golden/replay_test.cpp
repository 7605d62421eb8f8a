#include "golden/replay.h"

#include <cfenv>

#include <gmock/gmock.h>

#include "artifact/container.h"
#include "golden/schema_generated.h"
#include "tests/runtime/mock_device.h"
#include "tests/support/outcomes.h"

namespace quench::golden {
namespace {

using enum ops::ElementType;
using ::testing::HasSubstr;
using ::testing::Optional;

/// One sample, with the reference's results.
Vectors vectorsOf(const testing::WorkedGraph& worked) {
  Vectors vectors{.agreements = std::vector(worked.tensors.size(), Agreement::exact)};
  Sample& sample = vectors.samples.emplace_back();
  for (const ops::Port& port : worked.graph.inputs) {
    sample.inputs.push_back(worked.tensors[port.value]);
  }
  for (const ops::Port& port : worked.graph.outputs) {
    sample.outputs.push_back(worked.tensors[port.value]);
  }
  for (const ops::Node& node : worked.graph.nodes) {
    sample.results[node.outputs[0]] = digestOf(worked.tensors[node.outputs[0]], Agreement::exact);
  }
  return vectors;
}

Result<Verdict> replayOn(const std::shared_ptr<const runtime::Model>& model,
                         const Vectors& vectors) {
  QUENCH_TRY(checkFit(vectors, model->program().graph));
  QUENCH_ASSIGN(Player player, Player::create(model, {}));
  return replay(vectors, player, [&] { return Player::create(model, {.fuse = false}); });
}

/// A negation, which never rounds, and then a product fused with another negation.
struct Chain : testing::PlannedGraph {
  Chain() {
    const ops::Unary negation{ops::UnaryKind::neg};
    const ops::ValueId x = apply(negation, {input(f32, {2, 8})});
    output(apply(negation, {applyWeighted(ops::Linear{}, x, {5, 8})}));
    fuseLast(2);
  }
};

TEST(Replay, FindsTheFirstOpThatAWrongRoundingModeChanges) {
  const Chain chain;
  const auto model = chain.model();
  const Vectors vectors = vectorsOf(chain);
  EXPECT_FALSE(replayOn(model, vectors)->difference);
  std::fesetround(FE_UPWARD);
  const Result<Verdict> verdict = replayOn(model, vectors);
  std::fesetround(FE_TONEAREST);
  ASSERT_TRUE(verdict->difference);
  EXPECT_EQ(verdict->difference->firstOp, 1);
  EXPECT_EQ(verdict->difference->opCount, 1);
  EXPECT_THAT(verdict->difference->kernel, HasSubstr("linear"));
}

TEST(Replay, BlamesFusionIfTheOpsAgreeOneByOne) {
  const Chain chain;
  const auto model = chain.model();
  const Vectors vectors = vectorsOf(chain);
  Player player = *Player::create(model, {});
  std::fesetround(FE_UPWARD);
  const Result<Verdict> verdict = replay(vectors, player, [&] {
    std::fesetround(FE_TONEAREST);
    return Player::create(model, {.fuse = false});
  });
  std::fesetround(FE_TONEAREST);
  ASSERT_TRUE(verdict->difference);
  EXPECT_EQ(verdict->difference->firstOp, 1);
  EXPECT_EQ(verdict->difference->opCount, 2);
  EXPECT_THAT(verdict->difference->reason, HasSubstr("only while the ops are fused"));
}

TEST(Replay, ChecksEachResultThatLeavesARegion) {
  const testing::MockDevices mock;
  const testing::OffloadedNetwork network("full");
  const auto model = *network.load();
  EXPECT_FALSE(replayOn(model, vectorsOf(network))->difference);
  for (const int op : {1, 2}) {
    const ops::ValueId id = network.graph.nodes[op].outputs[0];
    ops::Tensor other = network.tensors[id];
    other.as<int8_t>()[0] ^= 1;
    Vectors vectors = vectorsOf(network);
    vectors.samples[0].results[id] = digestOf(other, Agreement::exact);
    const Result<Verdict> verdict = replayOn(model, vectors);
    ASSERT_TRUE(verdict->difference);
    EXPECT_EQ(verdict->difference->tensor, id);
    EXPECT_EQ(verdict->difference->opCount, 3);
    EXPECT_EQ(verdict->difference->kernel, "full");
  }
}

TEST(GoldenFile, AnyChangedByteIsRefusedOrReplaysSafely) {
  const Chain chain;
  const auto model = chain.model();
  const std::string original = *write(vectorsOf(chain));
  int accepted = 0;
  for (size_t at = 0; at < original.size(); ++at) {
    EXPECT_FALSE(read(std::as_bytes(std::span(original)).first(at)).ok());
    for (const int flip : {0x01, 0x04, 0xFF}) {
      std::string file = original;
      file[at] = static_cast<char>(file[at] ^ flip);
      EXPECT_FALSE(read(std::as_bytes(std::span(file))).ok());
      artifact::sealContainer(std::as_writable_bytes(std::span(file)));
      const Result<Vectors> vectors = read(std::as_bytes(std::span(file)));
      accepted += vectors.ok() && replayOn(model, *vectors).ok();
    }
  }
  EXPECT_GT(accepted, 0);
}

TEST(GoldenFile, OneFromALaterQuenchIsRefusedByItsVersionOrFeature) {
  std::string file = *write(vectorsOf(Chain()));
  artifact::Header header;
  std::memcpy(&header, file.data(), sizeof(header));
  ++file[offsetof(artifact::Header, formatVersion)];
  EXPECT_THAT(read(std::as_bytes(std::span(file))),
              testing::FailsWith("version 2, but this Quench reads version 1; upgrade Quench"));

  flatbuffers::FlatBufferBuilder builder;
  const std::vector features{builder.CreateString("teleport")};
  const std::vector<flatbuffers::Offset<schema::Sample>> samples;
  builder.Finish(schema::CreateVectorsDirect(builder, &features, &samples, &features));
  header.metadataBytes = builder.GetSize();
  file.assign(reinterpret_cast<const char*>(&header), sizeof(header));
  file.append(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
  file.resize(artifact::weightsOffset(header));
  artifact::sealContainer(std::as_writable_bytes(std::span(file)));
  EXPECT_THAT(read(std::as_bytes(std::span(file))),
              testing::FailsWith("needs the feature 'teleport'"));
}

TEST(Digest, SeesEveryBitOfIntegers) {
  testing::WorkedGraph worked;
  ops::Tensor tensor = worked.noise(i8, {21});
  const Digest digest = digestOf(tensor, Agreement::exact);
  EXPECT_EQ(compare(tensor, digest, Agreement::exact), std::nullopt);
  for (std::byte& byte : tensor.mutableView().bytes()) {
    for (int bit = 0; bit < 8; ++bit) {
      byte ^= std::byte{1} << bit;
      EXPECT_NE(compare(tensor, digest, Agreement::exact), std::nullopt);
      byte ^= std::byte{1} << bit;
    }
  }
  tensor.reshape({3, 7});
  EXPECT_THAT(compare(tensor, digest, Agreement::exact), Optional(HasSubstr("[3, 7], not [21]")));
}

TEST(Digest, IgnoresOnlyTheSignOfZeroAndTheKindOfNaN) {
  const auto pair = [](float a, float b) { return ops::Tensor::of<float>({2}, {a, b}); };
  for (const Agreement agreement : {Agreement::exact, Agreement::close}) {
    const Digest digest = digestOf(pair(0.0F, NAN), agreement);
    EXPECT_EQ(compare(pair(-0.0F, -std::nanf("7")), digest, agreement), std::nullopt);
    EXPECT_NE(compare(pair(NAN, 0.0F), digest, agreement), std::nullopt);
    EXPECT_NE(compare(pair(0.0F, INFINITY), digest, agreement), std::nullopt);
    EXPECT_NE(compare(pair(0x1p-149F, NAN), digest, agreement), std::nullopt);
  }
}

TEST(Digest, TellsSixDecibelsFromTheLimitWhereverTheErrorLies) {
  constexpr int64_t kCount = 5000;
  for (int seed = 1; seed <= 30; ++seed) {
    testing::WorkedGraph worked(seed * 7919);
    const ops::Tensor tensor = worked.noise(f32, {kCount});
    const Digest digest = digestOf(tensor, Agreement::close);
    for (const double sqnr : {54.0, 66.0}) {
      // In one element, or the same offset in all.
      const int64_t count = seed % 2 == 0 ? 1 : kCount;
      ops::Tensor wrong = tensor;
      for (float& value : wrong.as<float>().subspan(worked.between(0, kCount - count), count)) {
        value += std::sqrt(digest.energy / count) * std::pow(10, -sqnr / 20);
      }
      EXPECT_EQ(compare(wrong, digest, Agreement::close).has_value(), sqnr < 60) << seed;
    }
  }
}

}  // namespace
}  // namespace quench::golden
