// Reads a .npy, .npz or .pb file, whole and then sample by sample.
#include "data/data_set.h"
#include "data/files.h"
#include "data/npy.h"
#include "data/npz.h"
#include "data/onnx_tensor.h"
#include "tests/fuzz/support/scratch.h"

namespace quench::testing {
namespace {

const Scratch scratch;

using Arrays = std::vector<ops::NamedTensor>;

Result<Arrays> readWhole(const std::filesystem::path& path, data::FileKind kind) {
  if (kind == data::FileKind::zip) {
    return data::readNpz(path);
  }
  Arrays arrays(1);
  if (kind == data::FileKind::npy) {
    QUENCH_ASSIGN(arrays[0].tensor, data::readNpy(path));
  } else {
    // A data set goes by an image's signature, though Protobuf may skip that as an unknown field.
    QUENCH_REQUIRE(kind == data::FileKind::other, "it is an image");
    QUENCH_ASSIGN(arrays[0], data::readOnnxTensor(path));
  }
  return arrays;
}

/// Reads the file as a stack for one input, from its last rows back.
void readRows(const std::filesystem::path& path, const ops::NamedTensor& array,
              ops::ElementType element) {
  constexpr size_t kMostRows = 4;
  const ops::TensorView whole = array.tensor;
  const data::InputSpec spec{array.name, element, {whole.shape.begin() + 1, whole.shape.end()}};
  const Result<data::DataSet> samples = data::DataSet::open(path, {spec}, {});
  for (size_t count = 1; samples.ok() && count <= std::min(samples->size(), kMostRows); ++count) {
    const size_t row = samples->size() - count;
    const Result<data::Sample> sample = samples->load(row);
    if (element == whole.element) {
      require(sample.ok(), "a row of a readable array can be read");
      const std::span<const std::byte> bytes = sample->inputs[0].view().bytes();
      require(std::ranges::equal(bytes, whole.bytes().subspan(row * bytes.size(), bytes.size())),
              "a row is that of the whole array");
    } else if (sample.ok()) {
      std::ignore = data::checkCalibrationValues(*sample, samples->specs());
    }
  }
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  // Contents count for more than the extension.
  const std::filesystem::path path = scratch.write("sample.pb", asText(input));
  const Result<Arrays> arrays = readWhole(path, data::kindOf(asText(input)));
  if (!arrays.ok()) {
    std::ignore =
        data::DataSet::open(path, {{"x", ops::ElementType::f32, {data::kOpenExtent}}}, {});
    return false;
  }
  for (const ops::NamedTensor& array : *arrays) {
    const Result<ops::Tensor> copy =
        data::readNpy(scratch.write("copy.npy", data::encodeNpy(array.tensor)));
    require(copy.ok() && *copy == array.tensor, "an array comes back from a .npy");
    if (!array.tensor.shape().empty()) {
      readRows(path, array, array.tensor.element());
      const size_t other = input.size() % enumNames(ops::ElementType{}).size();
      readRows(path, array, static_cast<ops::ElementType>(other));
    }
  }
  return true;
}

}  // namespace quench::testing
