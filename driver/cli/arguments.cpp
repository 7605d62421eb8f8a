#include "driver/cli/arguments.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "data/files.h"

namespace quench::cli {

namespace fs = std::filesystem;

void addDeployment(const Command& command, driver::Deployment& deployment) {
  runtime::ModelOptions& devices = deployment.devices;
  command.addText("--affinity", deployment.affinity, "CORES,...",
                  "Where threads run: none (the default), big, little, all, rotating, or as 0,2-3");
  command.addEnum<runtime::Waiting>("--wait", deployment.waiting, "spin|sleep",
                                    "How threads wait within a run. The default is to spin");
  command.addText("--device", devices.device, "INDEX,...",
                  "Which device, as quench targets numbers them; TARGET=INDEX for one target");
  command
      .add("--target-option", "KEY=VALUE", "A device option, with TARGET. before it for one target",
           [&devices](const std::string& setting) {
             devices.targetOptions.push_back(setting);
             return Status();
           })
      .repeats();
  command.addFlag(
      "--portable", "Run regions on the CPU, without their devices", [&devices](bool on) {
        devices.regions = on ? runtime::RegionUse::portable : runtime::RegionUse::device;
      });
  command.addFlag("--exclusive-fast-memory", "Share the device's fast memory with no other model",
                  [&devices](bool on) { devices.holdsFastMemory = on; });
  addByteCount(command, "--max-scratch", devices.maxScratch,
               "Refuse a region that needs more device scratch");
  command.addText("--cache-dir", devices.cacheFolder, "DIR",
                  "Where compiled device programs are kept");
  command
      .addFlag("--no-cache", "Neither read nor keep compiled device programs",
               [&devices](bool on) {
                 if (on) {
                   devices.cacheFolder = "";
                 }
               })
      .excludes("--cache-dir");
}

void addCompileOption(const Command& command, const driver::OptionSpec& spec,
                      driver::CompileOptions& options) {
  const std::string flag = text("--", spec.name);
  const std::string help(spec.help);
  const auto set = [&](const std::string& value) {
    return driver::setOption(options, spec.name, value);
  };
  if (spec.valueName.empty()) {
    command.addFlag(flag, help, [set](bool on) { static_cast<void>(set(on ? "true" : "false")); });
    return;
  }
  const Argument argument = command.add(flag, std::string(spec.valueName), help, set);
  if (spec.repeats) {
    argument.repeats();
  }
}

Status checkOutput(const fs::path& output, std::span<const fs::path> inputs,
                   std::string_view product, std::string_view flag) {
  std::error_code missing;
  for (const fs::path& input : inputs) {
    QUENCH_REQUIRE(!fs::equivalent(input, output, missing), output.string(), ": the ", product,
                   " would overwrite this input; choose another ", flag);
  }
  return data::checkWritable(output);
}

std::vector<fs::path> inputsOf(const fs::path& model, const driver::CompileOptions& options) {
  std::vector<fs::path> inputs = options.inputPaths();
  inputs.push_back(model);
  return inputs;
}

Status checkSavedFiles(const driver::CompileOptions& options, const fs::path& model,
                       const fs::path& output) {
  const auto resolved = [](const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  std::set<fs::path> written{resolved(output)};
  for (const fs::path& saved : options.outputPaths()) {
    QUENCH_TRY(checkOutput(saved, inputsOf(model, options), "saved file", "name"));
    QUENCH_REQUIRE(written.insert(resolved(saved)).second, saved.string(),
                   ": is named for two outputs");
  }
  return {};
}

void warnIfForUnitPixels(const ops::ImageOptions& image, Terminal& terminal) {
  const auto isFraction = [](float value) { return value > 0 && value < 1; };
  if (!std::ranges::all_of(image.mean, isFraction) ||
      !std::ranges::all_of(image.deviation, [](float value) { return value > 0 && value <= 1; })) {
    return;
  }
  const auto forBytes = [](const auto& values) {
    std::vector<double> scaled(values.size());
    std::ranges::transform(values, scaled.begin(),
                           [](double value) { return std::round(value * 255 * 1000) / 1000; });
    return join(scaled, ",");
  };
  terminal.warning(text("--mean and --std apply to pixels in 0..255; if these values are for ",
                        "pixels in 0..1, give --mean ", forBytes(image.mean), " --std ",
                        forBytes(image.deviation)));
}

}  // namespace quench::cli
