#include <atomic>
#include <limits>
#include <thread>

#include "tests/data/file_test.h"

namespace quench::data {
namespace {

using ::testing::HasSubstr;
using DataSets = FileTest;

const std::vector<InputSpec> twoInputs{{"a", ElementType::f32, {1, 2}},
                                       {"b", ElementType::i64, {}}};

TEST_F(DataSets, ASampleMayLackItsBatchAxis) {
  for (const ops::Extents& shape : {ops::Extents{1, 2, 3}, {2, 3}}) {
    const DataSet data = must(openFor(write("a.npy", ramp(shape)), {1, 2, 3}));
    ASSERT_EQ(data.size(), 1U);
    EXPECT_EQ(inputOf(data), ramp({1, 2, 3}));
    EXPECT_FALSE(data.stackIndex(0) || data.isFolder() || data.holdsImages());
    EXPECT_EQ(data.relativePath(0), "a.npy");
  }
}

TEST_F(DataSets, AStackReplacesTheBatchAxisOrPrecedesIt) {
  for (const ops::Extents& shape : {ops::Extents{5, 2, 3}, {5, 1, 2, 3}}) {
    const DataSet data = must(openFor(write("a.npy", ramp<uint8_t>(shape)), {1, 2, kOpenExtent}));
    ASSERT_EQ(data.size(), 5U);
    EXPECT_EQ(inputOf(data, 3), ramp({1, 2, 3}, 18.0F));
    EXPECT_EQ(data.stackIndex(3), 3U);
    EXPECT_EQ(must(data.load(3)).source, (folder / "a.npy[3]").string());
  }
}

TEST_F(DataSets, ASelectionKeepsAStreamUpToEachGap) {
  const std::vector<InputSpec> specs{{"a", ElementType::f32, {2}},
                                     {"state", ElementType::f32, {3}, {}, "next"}};
  const DataSet all = must(DataSet::open(write("a.npy", ramp({6, 2})), specs, {}));
  const DataSet view = all.select({0, 1, 2, 4, 5}).select({1, 2, 3, 4});
  ASSERT_EQ(view.size(), 4U);
  EXPECT_EQ(view.stackIndex(2), 4U);
  EXPECT_EQ(must(view.load(2)).inputs,
            (std::vector{ramp({2}, 8.0F), Tensor(ElementType::f32, {3})}));
  for (size_t index = 0; index < view.size(); ++index) {
    EXPECT_EQ(must(view.load(index)).continuesStream, index % 2 == 1);
  }
}

TEST_F(DataSets, RowsAreRightInAnyStorageAndOrder) {
  const auto compressed = DataSet::open(
      fixture("compressed.npz"),
      {{"columns", ElementType::f32, {3, 4}}, {"rows", ElementType::f32, {3, 4}}}, {});
  for (const DataSet& data :
       {must(compressed), must(openFor(fixture("fortran-big-f64.npy"), {3, 4}))}) {
    for (const size_t index : {1, 0, 1}) {
      EXPECT_THAT(must(data.load(index)).inputs, ::testing::Each(ramp({3, 4}, 12.0F * index)));
    }
  }
}

TEST_F(DataSets, AStackLargerThanMemoryIsReadASampleAtATime) {
  constexpr int64_t kRows = 1 << 20;
  constexpr int64_t kColumns = 1 << 14;
  std::string header = encodeNpy(Tensor(ElementType::f32, {0, kColumns}));
  header.replace(header.find("(0,"), 3, text('(', kRows, ','));
  header.erase(header.find("      "), 6);
  const auto path = write("sparse.npy", header);
  std::filesystem::resize_file(path, header.size() + kRows * kColumns * sizeof(float));
  const DataSet data = must(openFor(path, {1, kColumns}));
  EXPECT_EQ(inputOf(data, kRows - 1), Tensor(ElementType::f32, {1, kColumns}));
  EXPECT_THAT(readNpy(path), FailsWith("beyond the limit"));
}

TEST_F(DataSets, ThreadsShareAnArchive) {
  const DataSet data = must(openFor(writeArchive({{"any key", ramp({500, 8})}}), {1, 8}));
  std::atomic<size_t> next = 0;
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t index = next++; index < data.size(); index = next++) {
        right += inputOf(data, index) == ramp({1, 8}, 8.0F * index) ? 1 : 0;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(right, 500);
}

TEST_F(DataSets, ArraysAreMatchedByName) {
  const auto path =
      writeArchive({{"y", ramp({3})}, {"b", ramp<int32_t>({3})}, {"a", ramp({3, 2})}});
  const DataSet data = must(DataSet::open(path, twoInputs, {}));
  EXPECT_THAT(must(data.load(2)).inputs, ElementsAre(ramp({1, 2}, 4.0F), ramp<int64_t>({}, 2)));
  EXPECT_THAT(data.notes(), ElementsAre(HasSubstr("skipped the arrays [y]")));
}

TEST_F(DataSets, AnEmptyArchiveFeedsAModelWithoutInputs) {
  const DataSet data = must(DataSet::open(writeArchive({}), {}, {}));
  ASSERT_EQ(data.size(), 1U);
  EXPECT_TRUE(must(data.load(0)).inputs.empty());
}

TEST_F(DataSets, AMismatchSaysWhatWasFoundAndExpected) {
  EXPECT_THAT(openFor(write("a.npy", ramp({4, 4, 3})), {1, 3, 4, kOpenExtent}),
              FailsWith("a.npy: the shape [4, 4, 3] does not fit input 'x' (f32[1, 3, 4, ?])"));
  EXPECT_THAT(openFor(write("a.npy", ramp({0, 2})), {1, 2}), FailsWith("holds no samples"));
  EXPECT_THAT(DataSet::open(write("a.npy", ramp({2})), twoInputs, {}), FailsWith("give a .npz"));
  EXPECT_THAT(DataSet::open(writeArchive({{"a", ramp({2})}, {"c", ramp({})}}), twoInputs, {}),
              FailsWith("no array named 'b', for input 'b' (i64[]); it holds 'a', 'c'"));
  EXPECT_THAT(DataSet::open(writeArchive({{"a", ramp({3, 2})}, {"b", ramp({4})}}), twoInputs, {}),
              FailsWith("3 for 'a' but 4 for 'b'"));
  EXPECT_THAT(must(openFor(write("a.npy", ramp({2, 1}, 255.0F)), {1}, ElementType::u8)).load(1),
              FailsWith("a.npy[1]: input 'x' (u8[1]): the f32 value 256 does not fit"));
}

TEST_F(DataSets, AFolderIsReadInBytewiseOrderWithoutItsStrayFiles) {
  for (const char* name : {"é.npy", "a/z.npy", "a.NPY", "B", ".hidden/x.npy"}) {
    write(name, ramp({2}));
  }
  write("b.npy", ramp({2, 2}));
  write(".DS_Store", "junk");
  write("notes.txt", "junk");
  write("sheet.xlsx", "PK\x03\x04");
  std::filesystem::create_directory_symlink(folder, folder / "a/loop");
  const DataSet data = must(openFor(folder, {1, 2}));
  std::vector<std::string> paths(data.size());
  for (size_t index = 0; index < data.size(); ++index) {
    paths[index] = data.relativePath(index);
  }
  EXPECT_THAT(paths, ElementsAre("B", "a.NPY", "a/z.npy", "b.npy", "b.npy", "é.npy"));
  EXPECT_EQ(data.stackIndex(4), 1U);
  EXPECT_TRUE(data.isFolder());
  EXPECT_THAT(data.notes(), ElementsAre(HasSubstr("skipped notes.txt, sheet.xlsx;")));
}

TEST_F(DataSets, AFileThatOnlyLooksLikeDataIsAnError) {
  EXPECT_THAT(openFor(folder, {1}), FailsWith("the folder is empty"));
  EXPECT_THAT(openFor(write("a.txt", "1 2"), {1}), FailsWith("a.txt: is a text file, not a JPEG"));
  EXPECT_THAT(openFor(folder, {1}), FailsWith("holds only a.txt"));
  write("b.jpg", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(openFor(folder, {1}), FailsWith("b.jpg: is a Git LFS pointer"));
  EXPECT_THAT(openFor(write("c.npy", ""), {1}), FailsWith("c.npy: is an empty file"));
  EXPECT_THAT(openFor(folder / "gone", {1}), FailsWith("gone: no such file"));
}

TEST(Samples, NanAndInfinityAreNamedButAMaskPasses) {
  Sample sample{"a.npz[3]", {ramp({1, 2}), ramp<int64_t>({})}};
  EXPECT_THAT(checkCalibrationValues(sample, twoInputs), Succeeds());
  sample.inputs[0].as<float>()[1] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_THAT(checkCalibrationValues(sample, twoInputs),
              FailsWith("a.npz[3]: input 'a' holds NaN"));
  sample.inputs[0] = Tensor::of({1}, std::vector{ops::Half(1e9)});
  EXPECT_THAT(checkCalibrationValues(sample, twoInputs), FailsWith("holds infinity"));
  sample.inputs[0] = Tensor::of({1}, std::vector{ops::Half(-1e9)});
  EXPECT_THAT(checkCalibrationValues(sample, twoInputs), Succeeds());
}

}  // namespace
}  // namespace quench::data
