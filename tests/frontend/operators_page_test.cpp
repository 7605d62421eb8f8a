// Generates docs/operators.md from the importer's table, and checks that the page is current.
#include <gmock/gmock.h>

#include "data/files.h"
#include "frontend/operators/table.h"
#include "frontend/schemas.h"

namespace quench::frontend {
namespace {

constexpr std::string_view kMicrosoft = "com.microsoft.";

constexpr std::string_view kIntroduction = R"(
Any other op is refused, and one run lists every node that cannot be imported. Nodes that no output
needs are skipped, so `--outputs` can cut an unsupported tail off.

This page is generated from the table in `frontend/operators/`. To update it, run
`QUENCH_UPDATE_DOCS=1 ctest --preset default -R OperatorsPage`.
[architecture.md](architecture.md#adding-an-op) shows how to add an op.

## What holds for every op

| Topic | Rule |
|---|---|
| Types | Booleans, 8- to 64-bit integers, f16, f32 and f64, in tensors of rank 8 at most. Convolution, average pooling, instance and group normalization, interpolation and recurrent layers have no f64 form |
| f16 | Computed in f32, and rounded to f16 only at the model's outputs and at its own `Cast` nodes |
| Constant | An input listed as constant must follow from weights, shapes and inputs fixed with `--const` |
| Functions | The model's own functions are imported in line, and their nodes are named `caller/node` |
| Unnamed nodes | Named after their op and position, as in `Conv_12` |
| Declared shapes | Only those of the inputs are read |
| External data | Must lie beneath the model's folder, with links resolved. If the model file is a symbolic link, the folder that it leads into counts too |
)";

std::string page() {
  std::string standard;
  std::string microsoft;
  for (const Operator& op : allOperators()) {
    const bool isMicrosoft = op.name.starts_with(kMicrosoft);
    (isMicrosoft ? microsoft : standard) +=
        text("| ", op.name.substr(isMicrosoft ? kMicrosoft.size() : 0), " | ", op.notes, " |\n");
  }
  constexpr std::string_view kHead = "\n\n| Op | Limits |\n|---|---|\n";
  return text("# Operators\n\nQuench imports these ", allOperators().size(),
              " ops, at ONNX opsets ", kOldestOpset, " to ", newestOpset(), ".", kIntroduction,
              "\n## The default domain", kHead, standard, "\n## com.microsoft", kHead, microsoft);
}

TEST(OperatorsPage, IsCurrent) {
  if (std::getenv("QUENCH_UPDATE_DOCS")) {
    ASSERT_TRUE(data::writeFile(QUENCH_OPERATORS_PAGE, page()).ok());
  }
  const Result<std::string> committed = data::readFile(QUENCH_OPERATORS_PAGE);
  ASSERT_TRUE(committed.ok());
  EXPECT_EQ(*committed, page()) << "run this test with QUENCH_UPDATE_DOCS=1";
}

TEST(OperatorTable, ListsEachOpOnceAndUnderANameThatOnnxKnows) {
  for (const Operator& op : allOperators()) {
    EXPECT_EQ(findOperator(op.name), &op) << op.name;
    EXPECT_TRUE(op.name.starts_with(kMicrosoft) || predatesItsSchema(op.name) ||
                findSchema(std::string(op.name), newestOpset()))
        << op.name;
  }
}

}  // namespace
}  // namespace quench::frontend
