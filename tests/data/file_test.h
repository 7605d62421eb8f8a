// A test with an empty folder of its own, and the files that write_fixtures.py made.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <stdexcept>

#include "data/data_set.h"
#include "data/files.h"
#include "data/npy.h"
#include "data/npz.h"
#include "tests/support/outcomes.h"

namespace quench::data {

using ops::ElementType;
using ops::Tensor;
using ::testing::ElementsAre;
using testing::FailsWith;
using testing::Succeeds;

/// The value, or the end of the test.
template <class T>
T must(Result<T> result) {
  if (!result.ok()) {
    throw std::runtime_error(result.error().message());
  }
  return *std::move(result);
}

inline std::filesystem::path fixture(std::string_view name) {
  return std::filesystem::path(QUENCH_FIXTURES) / name;
}

/// Counts up from `first`.
template <class T = float>
Tensor ramp(const ops::Extents& shape, T first = 0) {
  Tensor tensor(ops::elementTypeOf<T>(), shape);
  std::iota(tensor.as<T>().begin(), tensor.as<T>().end(), first);
  return tensor;
}

/// Opens data for a model with one input, `x`.
inline Result<DataSet> openFor(const std::filesystem::path& path, const ops::Extents& shape,
                               ElementType element = ElementType::f32,
                               const ops::ImageOptions& options = {}) {
  return DataSet::open(path, {{"x", element, shape}}, options);
}

inline Tensor inputOf(const DataSet& data, size_t index = 0) {
  return must(data.load(index)).inputs.at(0);
}

class FileTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = ::testing::TempDir() + "quench-XXXXXX";
    ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
    folder = pattern;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::filesystem::path write(std::string_view name, std::string_view bytes) const {
    const std::filesystem::path path = folder / name;
    std::filesystem::create_directories(path.parent_path());
    EXPECT_THAT(writeFile(path, bytes), Succeeds());
    return path;
  }
  std::filesystem::path write(std::string_view name, const Tensor& tensor) const {
    return write(name, encodeNpy(tensor));
  }
  std::filesystem::path writeArchive(const std::vector<ops::NamedTensor>& tensors) const {
    EXPECT_THAT(writeNpz(folder / "a.npz", tensors), Succeeds());
    return folder / "a.npz";
  }

  std::filesystem::path folder;
};

}  // namespace quench::data
