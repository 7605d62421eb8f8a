// The arguments and checks that several commands share.
#pragma once

#include <filesystem>

#include "base/byte_count.h"
#include "driver/cli/command_line.h"
#include "driver/execution/engine.h"
#include "driver/options/options.h"

namespace quench::cli {

template <class Count>
void addThreads(const Command& command, Count& threads) {
  command.addInteger("--threads", threads, 0, runtime::kMaxThreads,
                     "The runtime's threads, or 0 for one on each core. The default is 1");
}

template <class Kind>
void addEngine(const Command& command, Kind& kind, const std::string& help) {
  command.addEnum<driver::EngineKind>("--engine", kind, "runtime|simulator", help);
}

template <class Count>
void addByteCount(const Command& command, const std::string& name, Count& target,
                  const std::string& help) {
  command.add(name, "BYTES", help, [name, &target](const std::string& value) -> Status {
    QUENCH_ASSIGN(target, within(parseByteCount(value), name));
    return {};
  });
}

/// The flags for cores and devices.
void addDeployment(const Command& command, driver::Deployment& deployment);

void addCompileOption(const Command& command, const driver::OptionSpec& spec,
                      driver::CompileOptions& options);

/// Refuses, before any work, an output that cannot be written or is one of the inputs.
Status checkOutput(const std::filesystem::path& output,
                   std::span<const std::filesystem::path> inputs, std::string_view product,
                   std::string_view flag);

/// The model, and the files that the options name to be read.
std::vector<std::filesystem::path> inputsOf(const std::filesystem::path& model,
                                            const driver::CompileOptions& options);
/// Checks the files that the options name to be written. None may be another, or `output`.
Status checkSavedFiles(const driver::CompileOptions& options, const std::filesystem::path& model,
                       const std::filesystem::path& output);

/// Most training code states its mean and deviation for pixels in 0..1.
void warnIfForUnitPixels(const ops::ImageOptions& image, Terminal& terminal);

}  // namespace quench::cli
