#include "data/labels.h"

#include "tests/data/file_test.h"

namespace quench::data {
namespace {

using namespace std::string_view_literals;
using Classes = std::vector<int64_t>;

class Labels : public FileTest {
 protected:
  DataSet samplesCalled(const std::vector<std::string>& names) const {
    std::filesystem::remove_all(folder / "data");
    for (const std::string& name : names) {
      write("data/" + name, ramp({1}));
    }
    return must(openFor(folder / "data", {1}));
  }

  Result<Classes> read(std::string_view list, const std::vector<std::string>& names = {
                                                  "a.npy", "b c.npy", "sub/d,é.npy"}) const {
    return readLabels(write("labels.txt", list), samplesCalled(names), 3);
  }

  void expectRead(std::initializer_list<std::string_view> lists) const {
    for (const std::string_view list : lists) {
      const Result<Classes> classes = read(list);
      ASSERT_THAT(classes, Succeeds()) << list;
      EXPECT_THAT(*classes, ElementsAre(2, 0, 1)) << list;
    }
  }
};

TEST_F(Labels, ListsInSampleOrder) {
  expectRead({"2\n0\n1", "\ufeff2\r\n\r\n0\r\n 1 \r\n", "2\r0\r1\r",
              "\xff\xfe\x32\0\n\0\x30\0\n\0\x31\0"sv, "2.0e+00\n0.0\n\"1\"\n",
              "Test set, 2 of 3\n\nlabel\n2\n0\n1\n", "# saved today\n2\n0\n1\n", "2;\n;\n0;\n1;\n",
              "2,0,1", "2 0 1\n", ",0\n0,2\n1,0\n2,1\n", "1 2\n2 0\n3 1\n",
              "id;Label;score\n7;2;0,5\n9;0;0,5\n4;1;0,5\n"});
}

TEST_F(Labels, ListsByFileName) {
  expectRead({"sub/d,é.npy 1\na.npy  2\nb c.npy 0\n",
              "file,label\r\n\"d,é.npy\",1\r\na.npy, 2\r\nb c.npy,0\r\n",
              "My labels\nimage;answer\na;2\nb c;0\nd,é;1\nabsent;1\n",
              "2\t./a.npy\n0\tC:\\data\\b c.npy\n1\tsub\\d,é.npy\n",
              "n\tfile\tclass\n0\ta.npy\t2\n1\tb c.npy\t0\n2\td,é.npy\t1\n"});
  EXPECT_THAT(must(read("2,0\n0,1\n1,2\n", {"0.npy", "1.npy", "2.npy"})), ElementsAre(1, 2, 0));
}

TEST_F(Labels, ClassNamesAreRankedWhenAllAreThere) {
  expectRead({"sandal\nankle boot\ncoat\n", "What it is\nsandal\nankle boot\ncoat\n",
              "a.npy sandal\nb c.npy ankle boot\nd,é.npy coat\n"});
  EXPECT_THAT(read("cat\ndog\ncat\n"), FailsWith("one of 2 class names, but the model has 3"));
}

TEST_F(Labels, DoubtfulListsAreRefusedWithTheLine) {
  EXPECT_THAT(read("2\n0\n"), FailsWith("labels.txt: has 2 labels"));
  EXPECT_THAT(read("label\n2\n0\n"), FailsWith("has 2 labels, from line 2 on"));
  EXPECT_THAT(read("0\n2\n0\n1\n"), FailsWith("has 4 labels"));
  EXPECT_THAT(read("1\n\n2\n3\n"), FailsWith("line 4: the class 3 is outside"));
  EXPECT_THAT(read("1\n0.5\n2\n"), FailsWith("line 2: '0.5' is not a class number"));
  EXPECT_THAT(read("1\nn/a\n2\n"), FailsWith("line 2: 'n/a' is not a class number"));
  EXPECT_THAT(read("x.jpg,1\ny.jpg,0\nz.jpg,2\n"), FailsWith("names no file of the data"));
  EXPECT_THAT(read("x.jpg 1\ny.jpg 0\nz.jpg 2\n"), FailsWith("line 1: 'x.jpg 1' is not a label"));
  EXPECT_THAT(read("a.npy,1\nb c.npy,0\n"), FailsWith("has no row for sub/d,é.npy"));
  EXPECT_THAT(read("a.npy,1\na.npy,0\n"), FailsWith("'0' here but '1' on line 1"));
  EXPECT_THAT(read("a.npy,1,2\n"), FailsWith("line 1: any of 2 cells"));
  EXPECT_THAT(read("a.npy,1\n", {"x/a.npy", "y/a.npy"}), FailsWith("could be several files"));
  // Trying to part this at each of its spaces would take hours.
  EXPECT_THAT(read(join(std::vector<std::string>(500'000, "a"), " ")), FailsWith("has 1 labels"));
  EXPECT_THAT(read(""), FailsWith("is an empty file"));
  EXPECT_THAT(read("<html>\n2\n0\n1\n"), FailsWith("is a web page"));
}

TEST_F(Labels, AnArrayHasOneForEachSample) {
  EXPECT_THAT(must(read(encodeNpy(ramp<uint8_t>({3, 1})))), ElementsAre(0, 1, 2));
  EXPECT_THAT(read(encodeNpy(ramp({3, 3}))), FailsWith("has the shape [3, 3]"));
  EXPECT_THAT(read(encodeNpy(ramp({3}, -1.0F))), FailsWith("element 0: the class -1 is outside"));
}

TEST_F(Labels, FoldersGiveTheirNumberOrTheirRank) {
  const auto classes = [&](const std::vector<std::string>& names, int64_t classCount) {
    return labelsFromFolders(samplesCalled(names), classCount);
  };
  EXPECT_EQ(must(classes({"10/a.npy", "2/a.npy"}, 11)), (Classes{10, 2}));
  EXPECT_EQ(must(classes({"7/a.npy", "7/b.npy"}, 11)), (Classes{7, 7}));
  EXPECT_EQ(must(classes({"val/cat/a.npy", "val/cat/x/a.npy", "val/dog/a.npy"}, 2)),
            (Classes{0, 0, 1}));
  EXPECT_EQ(must(classes({"a.npy", "b.npy"}, 2)), std::nullopt);
  EXPECT_EQ(must(classes({"photos/a.npy", "photos/b.npy"}, 2)), std::nullopt);
  EXPECT_THAT(classes({"cat/a.npy", "dog/a.npy"}, 3), FailsWith("the model has 3 classes"));
  EXPECT_THAT(classes({"a.npy", "dog/a.npy"}, 2), FailsWith("a.npy: is in no class folder"));
  EXPECT_THAT(classes({"1/a.npy", "2/a.npy"}, 2), FailsWith("count classes from 0"));
}

}  // namespace
}  // namespace quench::data
