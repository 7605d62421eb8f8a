#include "data/conversion.h"
#include "tests/data/file_test.h"

namespace quench::data {
namespace {

using NumPy = FileTest;

std::string fileWithHeader(std::string_view header) {
  return text("\x93NUMPY\1", '\0', static_cast<char>(header.size()), '\0', header);
}

TEST_F(NumPy, WritesTheBytesThatNumPyDoes) {
  EXPECT_EQ(encodeNpy(ramp({2, 3, 4})), must(readFile(fixture("f32.npy"))));
}

TEST_F(NumPy, ReadsEitherOrderOfAxesAndOfBytes) {
  EXPECT_EQ(must(readNpy(fixture("f32.npy"))), ramp({2, 3, 4}));
  EXPECT_EQ(must(readNpy(fixture("fortran-big-f64.npy"))), ramp<double>({2, 3, 4}));
  EXPECT_EQ(must(readNpy(fixture("version3-i16.npy"))), ramp<int16_t>({2, 3, 4}));
}

TEST_F(NumPy, EveryTypeAndRankComesBack) {
  for (size_t index = 0; index < enumNames(ElementType{}).size(); ++index) {
    for (const ops::Extents& shape : {ops::Extents{}, {2}, {0, 3}, {1, 2, 1}}) {
      const Tensor tensor = must(convertElements(ramp(shape), static_cast<ElementType>(index)));
      ASSERT_THAT(writeNpy(folder / "a.npy", tensor), Succeeds());
      EXPECT_EQ(must(readNpy(folder / "a.npy")), tensor) << text(tensor.type());
    }
  }
}

TEST_F(NumPy, RefusesWhatIsNotAnArrayOfNumbers) {
  EXPECT_THAT(readNpy(fixture("objects.npy")), FailsWith("objects.npy: holds pickled"));
  EXPECT_THAT(readNpy(fixture("complex.npy")), FailsWith("dtype '<c8'"));
  EXPECT_THAT(readNpy(fixture("rgb.png")), FailsWith("is a PNG image, not a NumPy array"));
  EXPECT_THAT(readNpz(fixture("f32.npy")), FailsWith("is a NumPy array, not a .npz"));
}

TEST_F(NumPy, ChecksSizesBeforeAllocating) {
  const auto readShape = [&](std::string_view shape) {
    return readNpy(write("a.npy", fileWithHeader(text("{'descr': '<f4', 'fortran_order': False, ",
                                                      "'shape': ", shape, "}"))));
  };
  EXPECT_THAT(readShape("(100000, 100000)"), FailsWith("is truncated"));
  EXPECT_THAT(readShape("(4294967296, 4294967296)"), FailsWith("has more than"));
  EXPECT_THAT(readShape("(1,1,1,1,1,1,1,1,1)"), FailsWith("rank is above the limit"));
  EXPECT_THAT(readShape("(-1,)"), FailsWith("header is corrupt"));
}

TEST_F(NumPy, EveryTruncationIsRefused) {
  const std::string array = must(readFile(fixture("f32.npy")));
  for (size_t size = 0; size < array.size(); ++size) {
    EXPECT_THAT(readNpy(write("cut.npy", array.substr(0, size))), FailsWith("cut.npy: "));
  }
  const std::string archive = must(readFile(fixture("compressed.npz")));
  for (size_t size = 0; size < archive.size(); ++size) {
    EXPECT_THAT(readNpz(write("cut.npz", archive.substr(0, size))), FailsWith("cut.npz: "));
  }
}

TEST_F(NumPy, ReadsCompressedArchives) {
  const std::vector<ops::NamedTensor> arrays = must(readNpz(fixture("compressed.npz")));
  ASSERT_EQ(arrays.size(), 2U);
  EXPECT_EQ(arrays[0].name, "rows");
  EXPECT_EQ(arrays[0].tensor, must(convertElements(ramp({2, 3, 4}), ElementType::f16)));
  EXPECT_EQ(arrays[1].tensor, ramp<int64_t>({2, 3, 4}));
}

TEST_F(NumPy, ArchivesKeepNamesAndHoldNoDate) {
  const auto path = writeArchive({{"/a/b:0", ramp({2})}, {"größe.npy", ramp<uint8_t>({})}});
  const std::vector<ops::NamedTensor> arrays = must(readNpz(path));
  ASSERT_EQ(arrays.size(), 2U);
  EXPECT_EQ(arrays[0].name, "/a/b:0");
  EXPECT_EQ(arrays[1].name, "größe.npy");
  EXPECT_EQ(arrays[0].tensor, ramp({2}));
  constexpr size_t kTimeAndDateOffset = 10;
  EXPECT_EQ(must(readFile(path)).substr(kTimeAndDateOffset, 4), std::string("\0\x60\x21\0", 4));
  EXPECT_TRUE(must(readNpz(writeArchive({}))).empty());
}

TEST_F(NumPy, AnArchiveWithOneNameTwiceIsRefused) {
  std::string bytes = must(readFile(writeArchive({{"x", ramp({1})}, {"y", ramp({2})}})));
  for (size_t place = 0; (place = bytes.find("y.npy", place)) != std::string::npos;) {
    bytes[place] = 'x';
  }
  EXPECT_THAT(readNpz(write("twice.npz", bytes)), FailsWith("has two arrays named 'x'"));
}

TEST_F(NumPy, ADeviceIsNotTakenForAnEmptyFile) {
  EXPECT_THAT(readNpy("/dev/null"), FailsWith("is a pipe or a device"));
}

TEST_F(NumPy, ADamagedArchiveFailsItsChecksum) {
  std::string bytes = must(readFile(writeArchive({{"x", ramp({100})}})));
  bytes[300] ^= 1;
  EXPECT_THAT(readNpz(write("bad.npz", bytes)), FailsWith("bad.npz: array 'x': is corrupt"));
}

TEST(Conversion, RefusesToChangeAValue) {
  const auto convert = [](auto value, ElementType element) {
    return convertElements(Tensor::of({1}, std::vector{value}), element);
  };
  EXPECT_EQ(must(convert(0.1, ElementType::f32)).as<float>()[0], 0.1F);
  EXPECT_EQ(must(convert(-3.0F, ElementType::i8)).as<int8_t>()[0], -3);
  EXPECT_THAT(convert(0.5F, ElementType::u8), FailsWith("the f32 value 0.5 does not fit in u8"));
  EXPECT_THAT(convert(-1, ElementType::u64), FailsWith("does not fit"));
  EXPECT_THAT(convert(2, ElementType::boolean), FailsWith("does not fit"));
  EXPECT_THAT(convert(1e5F, ElementType::f16), FailsWith("does not fit"));
  EXPECT_THAT(convert((int64_t{1} << 53) + 1, ElementType::f64), FailsWith("does not fit"));
}

}  // namespace
}  // namespace quench::data
