#include "artifact/container.h"
#include "artifact/reader.h"
#include "artifact/schema_generated.h"
#include "artifact/writer.h"
#include "runtime/session.h"
#include "simulator/simulator.h"
#include "tests/artifact/small_program.h"
#include "tests/support/guarded_memory.h"
#include "tests/support/outcomes.h"

namespace quench::artifact {
namespace {

using testing::bytesOf;
using testing::FailsWith;
using testing::Succeeds;

Status load(std::span<const std::byte> file) {
  QUENCH_TRY(read(file));
  return {};
}

std::string resealed(std::string file) {
  sealContainer(std::as_writable_bytes(std::span(file)));
  return file;
}

/// Gives the outputs of the simulator, then those of the runtime, whose tensors end at guard pages.
Result<std::vector<ops::Tensor>> runOnBothEngines(const Program& program,
                                                  const ops::Tensor& input) {
  QUENCH_ASSIGN(auto outputs, simulator::Simulator(program.graph).run(std::array{input}));
  QUENCH_ASSIGN(const auto model, runtime::Model::createPortable(program));
  QUENCH_ASSIGN(const auto session, runtime::Session::create(model, {}));
  const testing::GuardedMemory memory(outputs.at(0).view().byteSize());
  const ops::MutableTensorView output{outputs[0].element(), outputs[0].shape(), memory.data()};
  QUENCH_TRY(session->run(std::array{input.view()}, std::array{output}));
  outputs.emplace_back(output);
  return outputs;
}

class Format : public ::testing::Test, protected testing::SmallProgram {
 protected:
  /// The file with the first name of that spelling replaced by another of the same length.
  std::string renamed(const std::string& from, const std::string& to) const {
    return resealed(std::string(file).replace(file.find(from + '\0'), to.size(), to));
  }

  void expectAnyDamageRefusedOrRun(const std::string& intact) const;

  const std::string file = write(program);
};

TEST_F(Format, AProgramComesBackWhole) {
  const Result<Program> loaded = read(bytesOf(file));
  ASSERT_TRUE(loaded.ok()) << loaded.error().message();
  EXPECT_EQ(write(*loaded), file);
  EXPECT_EQ(loaded->memory.placements, program.memory.placements);
  EXPECT_EQ(loaded->groups.at(0).first, 2U);
  EXPECT_EQ(loaded->image, program.image);
  EXPECT_EQ(loaded->calibratedRanges.at(0).low, -2);
  EXPECT_EQ(loaded->provenance.sourceSha256, "digest");
  EXPECT_EQ(loaded->graph.values[clamped].name, "clamped");
  EXPECT_EQ(loaded->graph.values[clamped].quantization, (ops::Quantization{0.25F, -5}));
  EXPECT_TRUE(loaded->graph.nodes[1].fixedOrder);
  EXPECT_EQ((loaded->graph.values[weights].constant->bytes.data() - bytesOf(file).data()) % 64, 0);

  const auto outputs = runOnBothEngines(*loaded, worked.tensors[image]);
  ASSERT_TRUE(outputs.ok()) << outputs.error().message();
  EXPECT_TRUE(testing::sameValues(outputs->at(0), worked.tensors[pooled]));
  EXPECT_TRUE(testing::sameValues(outputs->at(1), worked.tensors[pooled]));
}

TEST_F(Format, AnEqualProgramElsewhereInMemoryGivesTheSameBytes) {
  EXPECT_EQ(write(testing::SmallProgram().program), file);
}

TEST_F(Format, SharedConstantsAreStoredOnce) {
  program.graph.values.push_back(program.graph.values[weights]);
  program.memory.placements.emplace_back();
  EXPECT_EQ(openContainer(bytesOf(write(program)))->weights.size(),
            openContainer(bytesOf(file))->weights.size());
}

TEST_F(Format, TheContainerSaysWhatIsWrongWithIt) {
  EXPECT_THAT(load({}), FailsWith("empty"));
  EXPECT_THAT(load(bytesOf(std::string(100, 'x'))), FailsWith("not a Quench artifact"));
  EXPECT_THAT(load(bytesOf(file + "abc")), FailsWith("3 stray bytes"));
  EXPECT_THAT(load(bytesOf(' ' + file).subspan(1)), FailsWith("must be aligned"));
}

TEST_F(Format, AFutureVersionIsRefusedWithAdvice) {
  std::string future = file;
  ++future[offsetof(Header, formatVersion)];
  EXPECT_THAT(load(bytesOf(future)), FailsWith(text("format version ", kFormatVersion + 1)));
  EXPECT_THAT(load(bytesOf(future)), FailsWith("upgrade Quench"));
}

TEST_F(Format, AnUnknownOpAttributeOrKindIsRefusedByName) {
  EXPECT_THAT(load(bytesOf(renamed("slice", "slide"))), FailsWith("'slide'"));
  EXPECT_THAT(load(bytesOf(renamed("steps", "stops"))), FailsWith("unknown attribute 'stops'"));
  EXPECT_THAT(load(bytesOf(renamed("average", "harmony"))), FailsWith("'harmony'"));
}

TEST_F(Format, ARefusalOfAnotherVersionsArtifactNamesThatVersion) {
  program.provenance.compiler = "quench 99.0.0";
  std::string future = write(program);
  EXPECT_THAT(load(bytesOf(future)), Succeeds());
  future = resealed(future.replace(future.find("slice"), 5, "slide"));
  for (const char* part : {"is from quench 99.0.0", "unknown op 'slide'", "upgrade Quench"}) {
    EXPECT_THAT(load(bytesOf(future)), FailsWith(part));
  }
}

// A graph within the limit on nodes has more than FlatBuffers' verifier allows by default.
TEST_F(Format, HoldsMoreThanAMillionTables) {
  program.calibratedRanges.resize(1'000'001);
  EXPECT_THAT(load(bytesOf(write(program))), Succeeds());
}

TEST_F(Format, AnUnknownRequiredFeatureIsRefusedByName) {
  // Offsets in a FlatBuffer point forwards, so a new list at the end can replace the empty one.
  Header header;
  std::memcpy(&header, file.data(), sizeof(header));
  std::string future = file.substr(0, weightsOffset(header));
  const auto* root = flatbuffers::GetRoot<flatbuffers::Table>(&future[sizeof(Header)]);
  const auto field = root->GetAddressOf(schema::Artifact::VT_REQUIRED_FEATURES) -
                     reinterpret_cast<const uint8_t*>(future.data());
  flatbuffers::WriteScalar<uint32_t>(&future[field], future.size() - field);
  const struct {
    uint32_t count = 1, offset = 4, length = 8;
    char name[kAlignment - 12] = "teleport";
  } list;
  future.append(reinterpret_cast<const char*>(&list), sizeof(list));
  flatbuffers::WriteScalar<uint32_t>(&future[offsetof(Header, metadataBytes)],
                                     future.size() - sizeof(Header));
  future += file.substr(weightsOffset(header));
  EXPECT_THAT(load(bytesOf(resealed(future))), FailsWith("needs the feature 'teleport'"));
}

TEST_F(Format, EveryTruncationIsRefused) {
  for (size_t size = 1; size < file.size(); ++size) {
    ASSERT_THAT(load(bytesOf(file).first(size)), FailsWith("truncated")) << size;
  }
}

TEST_F(Format, TheChecksumShowsAChangeToAnyByte) {
  for (size_t position = 0; position < file.size(); ++position) {
    std::string damaged = file;
    damaged[position] ^= 0x10;
    ASSERT_FALSE(load(bytesOf(damaged)).ok()) << position;
  }
}

TEST_F(Format, DamageIsNamedAsSuchEvenWhereItMakesTheMetadataInvalid) {
  std::string damaged = file;
  damaged[file.find("slice")] = 'x';
  EXPECT_THAT(load(bytesOf(damaged)), FailsWith("checksum does not match"));
}

TEST(Loading, ReleasesTheTablesThatOnlyGathersRead) {
  const ops::Tensor table(ops::ElementType::f32, {3 << 20, 1});
  testing::WorkedGraph worked;
  const ops::ValueId index = worked.input(ops::Tensor::of<int32_t>({}, {7}));
  const ops::ValueId rows = worked.constant(table);
  worked.output(worked.apply(ops::Gather{}, {rows, index}));
  Program program{worked.graph, {0, {{Home::input, 0, 4}, {Home::output, 0, 4}}}};
  program.memory.placements = {{0, 0, 1}, {}, {1, 0, 1}};
  const auto releases = [&] {
    const std::string file = write(program);
    std::vector<std::span<const std::byte>> parts;
    const Result<Program> loaded = read(bytesOf(file), [&](auto part) { parts.push_back(part); });
    EXPECT_THAT(loaded.ok() ? Status() : loaded.error(), Succeeds());
    const std::span<const std::byte> stored = loaded->graph.values[rows].constant->bytes;
    for (const std::span<const std::byte> part : parts) {
      EXPECT_TRUE(part.data() == stored.data() && part.size() <= stored.size());
    }
    return parts.size();
  };
  EXPECT_GT(releases(), 2U) << "the table must not be in memory all at once";

  program.graph.nodes[0].op = ops::Reduce{ops::ReduceKind::sum, {0}};
  program.graph.nodes[0].inputs = {rows};
  program.graph.values.back().type.shape = {1, 1};
  EXPECT_EQ(releases(), 0U);
}

// Reading or writing out of bounds ends this at a guard page, or in the sanitizers' build.
void Format::expectAnyDamageRefusedOrRun(const std::string& intact) const {
  const testing::GuardedMemory memory(roundUp(std::ssize(intact), int64_t{8}));
  const std::span<std::byte> damaged = memory.bytes().first(intact.size());
  int refused = 0;
  int ran = 0;
  for (size_t position = 0; position < intact.size(); ++position) {
    const auto byte = static_cast<uint8_t>(intact[position]);
    for (const int value : {0, 0x7f, 0xff, byte + 1, byte - 1, byte + 4, byte - 4, byte ^ 0x80}) {
      std::ranges::copy(bytesOf(intact), damaged.begin());
      damaged[position] = static_cast<std::byte>(value);
      sealContainer(damaged);
      const Result<Program> loaded = read(damaged);
      if (!loaded.ok()) {
        ++refused;
      } else if (loaded->memory.arenaBytes < 1 << 24) {
        const auto outputs = runOnBothEngines(*loaded, worked.tensors[image]);
        ASSERT_THAT(outputs.ok() ? Status() : outputs.error(), Succeeds())
            << "byte " << position << " = " << value;
        ++ran;
      }
    }
  }
  EXPECT_GT(refused, std::ssize(intact));
  EXPECT_GT(ran, std::ssize(intact));
}

TEST_F(Format, AnyByteChangedUnderAValidChecksumIsRefusedOrRuns) {
  expectAnyDamageRefusedOrRun(file);
}

TEST_F(Format, AnyByteChangedAroundARegionIsRefusedOrRunsOnTheCpu) {
  moveToDevice();
  expectAnyDamageRefusedOrRun(write(program));
}

}  // namespace
}  // namespace quench::artifact
