// The header and checksum are those of an artifact under another magic number, with the vectors in
// place of the metadata and the artifact in place of the weights.
#include "golden/vectors.h"

#include "artifact/container.h"
#include "golden/schema_generated.h"

namespace quench::golden {
namespace {

using artifact::Header;
using flatbuffers::FlatBufferBuilder;
using flatbuffers::Offset;

constexpr artifact::FileKind kGoldenFile{
    "golden file", {0x89, 'Q', 'G', 'L', 'D', '\r', '\n', 0x1a}, /*formatVersion=*/1};
/// FlatBuffers allows twice this, which leaves ample room for the digests.
constexpr int64_t kMaxTensorBytes = int64_t{1} << 30;

auto writeTensors(FlatBufferBuilder& builder, std::span<const ops::TensorView> tensors) {
  std::vector<Offset<schema::Tensor>> tables;
  for (const ops::TensorView& tensor : tensors) {
    const auto element = builder.CreateSharedString(std::string(toString(tensor.element)));
    const auto shape = builder.CreateVector(tensor.shape.data(), tensor.shape.size());
    builder.ForceVectorAlignment(tensor.byteSize(), 1, sizeof(int64_t));
    const auto bytes =
        builder.CreateVector(reinterpret_cast<const uint8_t*>(tensor.data), tensor.byteSize());
    tables.push_back(schema::CreateTensor(builder, element, shape, bytes));
  }
  return builder.CreateVector(tables);
}

Offset<schema::Sample> writeSample(FlatBufferBuilder& builder, const Sample& sample,
                                   std::span<const Agreement> agreements) {
  std::vector<Offset<schema::Digest>> digests;
  for (const auto& [id, digest] : sample.results) {
    const auto shape = builder.CreateVector(digest.shape.data(), digest.shape.size());
    const auto sketch = isApproximate(agreements[id])
                            ? builder.CreateVector(digest.sketch.data(), digest.sketch.size())
                            : 0;
    digests.push_back(schema::CreateDigest(builder, id, shape, digest.hash, sketch, digest.energy));
  }
  const auto source = builder.CreateString(sample.source);
  const auto inputs = writeTensors(builder, sample.inputs);
  const auto outputs = writeTensors(builder, sample.outputs);
  return schema::CreateSample(builder, source, inputs, outputs, builder.CreateVector(digests));
}

/// The verifier does not check that lists are aligned for their elements.
template <class T>
T elementOf(const flatbuffers::Vector<T>& list, size_t index) {
  T element;
  std::memcpy(&element, list.Data() + index * sizeof(T), sizeof(T));
  return element;
}

Result<ops::Extents> readShape(const flatbuffers::Vector<int64_t>& stored) {
  QUENCH_REQUIRE(stored.size() <= ops::kMaxRank, "a tensor has ", stored.size(), " axes");
  ops::Extents shape;
  while (shape.size() < stored.size()) {
    shape.push_back(elementOf(stored, shape.size()));
  }
  QUENCH_TRY(ops::checkLimits({ops::ElementType::u8, ops::shapeOf(shape)}));
  return shape;
}

Status readTensors(const flatbuffers::Vector<Offset<schema::Tensor>>& stored,
                   std::vector<ops::TensorView>& tensors) {
  for (const schema::Tensor* table : stored) {
    ops::TensorView& tensor = tensors.emplace_back();
    QUENCH_ASSIGN(tensor.element, parseEnum<ops::ElementType>(table->element()->string_view()));
    QUENCH_ASSIGN(tensor.shape, readShape(*table->shape()));
    tensor.data = reinterpret_cast<const std::byte*>(table->bytes()->Data());
    QUENCH_REQUIRE(tensor.byteSize() == table->bytes()->size(), "a tensor of ", tensor.type(),
                   " has ", table->bytes()->size(), " bytes");
    QUENCH_REQUIRE(tensor.size() == 0 ||
                       reinterpret_cast<uintptr_t>(tensor.data) % byteWidth(tensor.element) == 0,
                   "a tensor of ", tensor.type(), " is not aligned");
  }
  return {};
}

Status readSample(const schema::Sample& stored, Sample& sample) {
  sample.source = stored.source()->str();
  QUENCH_TRY(readTensors(*stored.inputs(), sample.inputs));
  QUENCH_TRY(readTensors(*stored.outputs(), sample.outputs));
  for (const schema::Digest* table : *stored.results()) {
    Digest& digest = sample.results[table->tensor()];
    QUENCH_ASSIGN(digest.shape, readShape(*table->shape()));
    digest.hash = table->hash();
    digest.energy = table->energy();
    const auto* sketch = table->sketch();
    QUENCH_REQUIRE(!sketch || sketch->size() == Digest::kBuckets, "a sketch has the wrong length");
    for (size_t bucket = 0; sketch && bucket < Digest::kBuckets; ++bucket) {
      digest.sketch[bucket] = elementOf(*sketch, bucket);
    }
  }
  return {};
}

Result<const schema::Vectors*> verify(std::span<const std::byte> buffer) {
  const auto* start = reinterpret_cast<const uint8_t*>(buffer.data());
  QUENCH_REQUIRE(buffer.size() < FLATBUFFERS_MAX_BUFFER_SIZE,
                 "the golden file's vectors are too large");
  // Each table takes at least four bytes, unless the file points at one many times over.
  flatbuffers::Verifier verifier(start, buffer.size(), /*_max_depth=*/8, buffer.size() / 4);
  QUENCH_REQUIRE(schema::VerifyVectorsBuffer(verifier), "the golden file's vectors are malformed");
  const schema::Vectors* stored = schema::GetVectors(start);
  const auto* features = stored->required_features();
  QUENCH_REQUIRE(!features || features->size() == 0, "the golden file needs the feature '",
                 features->Get(0)->string_view(), "', which this Quench lacks; upgrade Quench");
  return stored;
}

Status readVectors(const schema::Vectors& stored, Vectors& vectors) {
  for (const flatbuffers::String* name : *stored.agreements()) {
    QUENCH_ASSIGN(vectors.agreements.emplace_back(), parseEnum<Agreement>(name->string_view()));
  }
  QUENCH_REQUIRE(stored.samples()->size() > 0, "it has no samples");
  for (const schema::Sample* sample : *stored.samples()) {
    QUENCH_TRY(readSample(*sample, vectors.samples.emplace_back()));
  }
  return {};
}

Status checkPorts(const ops::Graph& graph, std::span<const ops::Port> ports,
                  std::span<const ops::TensorView> tensors) {
  QUENCH_REQUIRE(tensors.size() == ports.size(), "a sample has ", tensors.size(), " tensors for ",
                 ports.size(), " ports");
  for (size_t index = 0; index < ports.size(); ++index) {
    const ops::TensorType& type = graph.typeOf(ports[index].value);
    QUENCH_REQUIRE(tensors[index].element == type.element, "'", ports[index].name, "' is ", type,
                   ", but a sample has ", tensors[index].type());
  }
  return {};
}

}  // namespace

Result<std::string> write(const Vectors& vectors) {
  FlatBufferBuilder builder;
  std::vector<Offset<schema::Sample>> samples;
  int64_t total = 0;
  for (const Sample& sample : vectors.samples) {
    for (const auto* tensors : {&sample.inputs, &sample.outputs}) {
      for (const ops::TensorView& tensor : *tensors) {
        total += tensor.byteSize();
      }
    }
    QUENCH_REQUIRE(total <= kMaxTensorBytes,
                   "the inputs and outputs take more than 1 GiB; keep fewer with --samples");
    samples.push_back(writeSample(builder, sample, vectors.agreements));
  }
  std::vector<Offset<flatbuffers::String>> names;
  names.reserve(vectors.agreements.size());
  for (const Agreement agreement : vectors.agreements) {
    names.push_back(builder.CreateSharedString(std::string(toString(agreement))));
  }
  const auto agreements = builder.CreateVector(names);
  builder.Finish(schema::CreateVectors(builder, agreements, builder.CreateVector(samples)));

  const Header header{kGoldenFile.magic, 0, kGoldenFile.formatVersion, builder.GetSize(),
                      vectors.artifact.size()};
  std::string file(reinterpret_cast<const char*>(&header), sizeof(header));
  file.append(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
  file.resize(artifact::weightsOffset(header));
  file.append(reinterpret_cast<const char*>(vectors.artifact.data()), vectors.artifact.size());
  artifact::sealContainer(std::as_writable_bytes(std::span(file)));
  return file;
}

bool isGoldenFile(std::span<const std::byte> file) {
  return file.size() >= kGoldenFile.magic.size() && artifact::beginsAs(file, kGoldenFile);
}

Result<Vectors> read(std::span<const std::byte> file) {
  QUENCH_ASSIGN(const artifact::Sections sections, artifact::openContainer(file, kGoldenFile));
  QUENCH_TRY(artifact::checkChecksum(file, {}, kGoldenFile));
  QUENCH_ASSIGN(const schema::Vectors* stored, verify(sections.metadata));
  Vectors vectors{sections.weights};
  QUENCH_TRY(within(readVectors(*stored, vectors), "the golden file is invalid"));
  return vectors;
}

Status checkFit(const Vectors& vectors, const ops::Graph& graph) {
  QUENCH_REQUIRE(vectors.agreements.size() == graph.values.size(), "it has ", graph.values.size(),
                 " tensors, but the vectors are for ", vectors.agreements.size());
  for (const Sample& sample : vectors.samples) {
    QUENCH_TRY(checkPorts(graph, graph.inputs, sample.inputs));
    QUENCH_TRY(checkPorts(graph, graph.outputs, sample.outputs));
  }
  return {};
}

}  // namespace quench::golden
