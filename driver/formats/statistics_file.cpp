// Each array holds one field of every tensor or op, end to end in program order. `model`,
// `layout` and `reading` are hashes that say whose they are.
#include "driver/formats/statistics_file.h"

#include <map>

#include "llvm/Support/xxhash.h"

#include "data/npz.h"
#include "driver/execution/samples.h"
#include "driver/formats/version.h"

namespace quench::driver {
namespace {

using quantization::Statistics;

// Raise it when a field changes its meaning.
constexpr int64_t kVersion = 1;
constexpr std::string_view kVersionName = "quench_statistics";

/// The fields beside the statistics.
struct Header {
  std::vector<uint64_t> model;
  std::vector<uint64_t> layout;
  /// Of how the samples were read.
  std::vector<uint64_t> reading;
  std::vector<uint64_t> samples;
  /// The low and the high end for each input, the wrong way round if it has none.
  std::vector<float> inputRanges;
};

void forEachField(Statistics& statistics, auto visit) {
  const auto visitAll = [&](auto& entries) {
    for (auto& entry : entries) {
      if (entry) {
        entry->fields(visit);
      }
    }
  };
  visitAll(statistics.tensors);
  visitAll(statistics.moments);
}

void forEachField(Header& header, auto visit) {
  visit("model", header.model);
  visit("layout", header.layout);
  visit("reading", header.reading);
  visit("samples", header.samples);
  visit("input_ranges", header.inputRanges);
}

std::string nameOfInput(mlir::func::FuncOp function, unsigned index) {
  return function.getArgAttrOfType<mlir::StringAttr>(index, nn::kNameAttribute).str();
}

Header headerFor(Measurements& measurements, mlir::func::FuncOp function,
                 const Checkpoint& checkpoint) {
  std::string layout = text(quantization::Numbering(function).tensorNames());
  forEachField(measurements.statistics, [&](std::string_view name, const auto& field) {
    layout += text(name, field.size());
  });
  layout += text(quantization::Numbering(function).digest(), checkpoint.constantsHash);
  const ops::ImageOptions& image = checkpoint.image;
  std::string reading = flagsOf(image);
  for (const artifact::StatePair& pair : checkpoint.states) {
    reading += text(pair.output, '=', pair.input, ',');
  }
  Header header{{llvm::xxh3_64bits(checkpoint.provenance.sourceSha256)},
                {llvm::xxh3_64bits(layout)},
                {llvm::xxh3_64bits(reading)},
                {measurements.statistics.samples}};
  for (unsigned index = 0; index < function.getNumArguments(); ++index) {
    const auto found = std::ranges::find(measurements.inputRanges, nameOfInput(function, index),
                                         &artifact::CalibratedRange::input);
    const bool hasRange = found != measurements.inputRanges.end();
    header.inputRanges.push_back(hasRange ? found->low : 1);
    header.inputRanges.push_back(hasRange ? found->high : 0);
  }
  return header;
}

/// Hands out the arrays of a file, piece by piece.
class Reader {
 public:
  explicit Reader(std::span<const ops::NamedTensor> arrays) {
    for (const ops::NamedTensor& array : arrays) {
      rest_[array.name] = {array.tensor.element(), array.tensor.view().bytes()};
    }
  }

  template <class T>
  void operator()(std::string_view name, std::vector<T>& field) {
    auto& [element, rest] = rest_[name];
    const std::span<std::byte> bytes = std::as_writable_bytes(std::span(field));
    isWhole_ = isWhole_ && element == ops::elementTypeOf<T>() && bytes.size() <= rest.size();
    if (isWhole_) {
      std::ranges::copy(rest.first(bytes.size()), bytes.begin());
      rest = rest.subspan(bytes.size());
    }
  }

  /// Whether each field so far was there, with its type.
  bool isWhole() const { return isWhole_; }

 private:
  std::map<std::string_view, std::pair<ops::ElementType, std::span<const std::byte>>> rest_;
  bool isWhole_ = true;
};

}  // namespace

void Measurements::merge(Measurements other) {
  statistics.merge(std::move(other.statistics));
  for (const artifact::CalibratedRange& theirs : other.inputRanges) {
    const auto ours =
        std::ranges::find(inputRanges, theirs.input, &artifact::CalibratedRange::input);
    if (ours == inputRanges.end()) {
      inputRanges.push_back(theirs);
    } else {
      *ours = {theirs.input, std::min(ours->low, theirs.low), std::max(ours->high, theirs.high)};
    }
  }
}

Status writeMeasurements(const std::filesystem::path& path, Measurements& measurements,
                         mlir::func::FuncOp function, const Checkpoint& checkpoint) {
  std::map<std::string, std::pair<ops::ElementType, std::vector<std::byte>>> joined;
  const auto append = [&]<class T>(std::string_view name, const std::vector<T>& field) {
    auto& [element, bytes] = joined[std::string(name)];
    element = ops::elementTypeOf<T>();
    llvm::append_range(bytes, std::as_bytes(std::span(field)));
  };
  Header header = headerFor(measurements, function, checkpoint);
  forEachField(header, append);
  forEachField(measurements.statistics, append);
  std::vector<ops::NamedTensor> arrays{
      {std::string(kVersionName), ops::Tensor::of<int64_t>({1}, {kVersion})}};
  for (auto& [name, array] : joined) {
    const auto [element, bytes] = std::move(array);
    const ops::Extents shape{std::ssize(bytes) / ops::byteWidth(element)};
    arrays.push_back({name, ops::Tensor(ops::TensorView{element, shape, bytes.data()})});
  }
  return data::writeNpz(path, arrays);
}

Result<Measurements> readMeasurements(const std::filesystem::path& path,
                                      mlir::func::FuncOp function, const Checkpoint& checkpoint) {
  QUENCH_ASSIGN(const std::vector<ops::NamedTensor> arrays, data::readNpz(path));
  Reader reader(arrays);
  std::vector<int64_t> version(1);
  reader(kVersionName, version);
  QUENCH_REQUIRE(reader.isWhole(), path.string(),
                 ": holds no statistics from --save-stats; give samples with --calib instead");
  QUENCH_TRY(within(checkVersion("a file of statistics", version[0], kVersion), path.string()));
  Measurements measurements{Statistics::forModel(function, quantization::Effort::full, 1)};
  const Header expected = headerFor(measurements, function, checkpoint);
  Header header = expected;
  forEachField(header, std::ref(reader));
  QUENCH_REQUIRE(header.model == expected.model, path.string(),
                 ": holds the statistics of another model; calibrate this one");
  QUENCH_REQUIRE(
      header.layout == expected.layout, path.string(),
      ": was saved with other options for the graph, such as --outputs, --const, --target, ",
      "--frame or --integer-outputs, or by another version of Quench; calibrate again");
  QUENCH_REQUIRE(
      header.reading == expected.reading, path.string(),
      ": was saved with another --mean, --std, --color, --resize or --state; give the same");
  forEachField(measurements.statistics, std::ref(reader));
  QUENCH_REQUIRE(reader.isWhole() && header.samples[0] > 0, path.string(),
                 ": the statistics are incomplete");
  measurements.statistics.samples = header.samples[0];
  for (size_t index = 0; index < function.getNumArguments(); ++index) {
    const float low = header.inputRanges[2 * index];
    if (const float high = header.inputRanges[2 * index + 1]; low <= high) {
      measurements.inputRanges.push_back({nameOfInput(function, index), low, high});
    }
  }
  return measurements;
}

}  // namespace quench::driver
