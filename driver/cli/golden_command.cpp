#include "data/files.h"
#include "driver/cli/arguments.h"
#include "driver/cli/commands.h"
#include "driver/commands/golden.h"
#include "driver/text/formatting.h"

namespace quench::cli {

void addGolden(const Command& program) {
  constexpr int64_t kMaxSamples = 10000;
  const auto request = std::make_shared<driver::GoldenRequest>();
  const auto output = std::make_shared<std::filesystem::path>();
  const Command command = program.addCommand(
      "golden", "Store inputs with the simulator's results, for quench-replay to check a device",
      "model.qm --data photos/ -o model.qg");
  command.addText("artifact", request->artifact, "OUT.qm", "The artifact").required();
  command.addText("-o,--output", *output, "FILE.qg", "It holds a copy of the artifact too")
      .required();
  command.addText("--data", request->data, "DATA",
                  "Take the inputs evenly from these samples, instead of noise");
  command.addInteger("--samples", request->samples, 1, kMaxSamples,
                     "The most inputs to store. The default is 10");
  command.addInteger("--seed", request->seed, 0, UINT32_MAX, "For the noise. The default is 0")
      .excludes("--data");
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal& terminal) -> Result<std::string> {
    const std::array inputs{request->artifact, request->data.value_or("")};
    QUENCH_TRY(checkOutput(*output, inputs, "golden file", "-o"));
    QUENCH_ASSIGN(const driver::GoldenFile file, driver::makeGoldenFile(*request, terminal));
    QUENCH_TRY(data::writeFile(*output, file.bytes));
    if (json.isGiven()) {
      return text("{\"samples\": ", file.samples, ", \"file_bytes\": ", file.bytes.size(), "}\n");
    }
    return text("Wrote ", file.samples, file.samples == 1 ? " sample" : " samples",
                " and the artifact to ", driver::printable(output->string()), " (",
                driver::bytes(std::ssize(file.bytes)), "). Check a device with quench-replay\n");
  });
}

}  // namespace quench::cli
