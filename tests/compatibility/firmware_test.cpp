// The bare-metal runtime has a loader of its own, which must keep its artifacts running too.
#include "data/files.h"
#include "data/npz.h"
#include "tests/micro/device.h"

namespace quench::testing {
namespace {

TEST(Firmware, AFrozenArtifactGivesTheBytesThatItFirstGave) {
  const std::filesystem::path folder = std::filesystem::path(QUENCH_FROZEN_FOLDER) / "artifacts";
  const Result<std::string> bytes = data::readFile(folder / "microcontroller.qm");
  const auto arrays = data::readNpz(folder / "microcontroller.npz");
  ASSERT_TRUE(bytes.ok() && arrays.ok());
  std::map<std::string, ops::TensorView> frozen;
  for (const ops::NamedTensor& array : *arrays) {
    frozen[array.name] = array.tensor;
  }
  const ops::TensorView input = frozen.at("0.input.x");
  const ops::TensorView expected = frozen.at("0.output.y");

  Device device(*bytes);
  ASSERT_EQ(device.status, QUENCH_MICRO_OK) << device.where;
  device.allocate();
  device.inputs[0] = {input.data, input.bytes().size()};
  ASSERT_EQ(device.run(), QUENCH_MICRO_OK) << device.where;
  const auto* actual = static_cast<const std::byte*>(device.outputs[0].data);
  EXPECT_TRUE(sameValues({expected.element, expected.shape, actual}, expected));
}

}  // namespace
}  // namespace quench::testing
