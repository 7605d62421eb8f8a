// `quench embed`.
#include "driver/cli/arguments.h"
#include "driver/cli/commands.h"
#include "driver/commands/embed.h"
#include "driver/text/formatting.h"

namespace quench::cli {
namespace {

std::string toText(const driver::Embedded& embedded) {
  Table table("ll");
  table.add({"Wrote", text(embedded.source.string(), " and ", embedded.header.string())});
  table.add({"Symbol", embedded.symbol});
  table.add({"Flash", text(embedded.fileBytes, " bytes, and the code")});
  table.add({"Arena", text(embedded.arenaBytes, " bytes")});
  table.add({"Kernels", join(embedded.kernels, ", ")});
  return table.render();
}

}  // namespace

void addEmbed(const Command& program) {
  const auto request = std::make_shared<driver::EmbedRequest>();
  const Command command = program.addCommand(
      "embed", "Write an artifact as C source for a microcontroller", "model.qm -o model.c");
  command
      .addText("artifact", request->artifact, "OUT.qm",
               "An artifact compiled with --cpu cortex-m4 or the like")
      .required();
  command
      .addText("-o,--output", request->source, "FILE.c",
               "The artifact's bytes and its table of kernels. FILE.h is written too")
      .required();
  command.addText("--name", request->name, "NAME",
                  "What the C names start with. The default is the stem of FILE.c");
  const Argument json = command.addJsonFlag();
  command.setAction([=](Terminal&) -> Result<std::string> {
    for (const std::filesystem::path& output : {request->source, request->header()}) {
      QUENCH_TRY(checkOutput(output, {&request->artifact, 1}, "source", "-o"));
    }
    QUENCH_ASSIGN(const driver::Embedded embedded, driver::embed(*request));
    return json.isGiven() ? toJson(embedded) : toText(embedded);
  });
}

}  // namespace quench::cli
