#include "driver/commands/target_list.h"

#include "driver/formats/manifest_file.h"
#include "runtime/affinity.h"
#include "runtime/device.h"
#include "runtime/plugins.h"
#include "runtime/processors.h"
#include "targets/target.h"

namespace quench::driver {
namespace {

/// Such as `8 cores (big: 4,5,6,7; little: 0,1,2,3)`.
std::string describeCores() {
  const int count = runtime::usableProcessors();
  const Result<runtime::Affinity> big = runtime::Affinity::parse("big");
  const Result<runtime::Affinity> little = runtime::Affinity::parse("little");
  const bool differ = big.ok() && little.ok() && !std::ranges::equal(big->cores(), little->cores());
  return text(count, count == 1 ? " core" : " cores",
              differ ? text(" (big: ", join(big->cores(), ","),
                            "; little: ", join(little->cores(), ","), ")")
                     : "");
}

TargetSummary summarizeCpu() {
  TargetSummary cpu{{.name = "cpu", .description = "The built-in kernels, which take every op"}};
  if (const Result<std::string_view> kernels = runtime::instructionSetName(); kernels.ok()) {
    cpu.devices.push_back({.name = text(*kernels, ", ", describeCores())});
  } else {
    cpu.runFailure = kernels.error().message();
  }
  return cpu;
}

Status readFiles(TargetSummary& target) {
  QUENCH_ASSIGN(const std::string stem, runtime::findPlugin(target.manifest.name));
  target.folder = std::filesystem::path(stem).parent_path().string();
  QUENCH_ASSIGN(target.manifest, readManifest(stem + ".json"));
  QUENCH_TRY(targets::Target::open(target.manifest));
  return {};
}

Status findDevices(TargetSummary& target) {
  targets::Manifest& manifest = target.manifest;
  QUENCH_ASSIGN(const quench_plugin* plugin, runtime::loadPlugin(manifest.name));
  QUENCH_ASSIGN(std::vector<quench_device_info> devices, runtime::listDevices(*plugin));
  // A plugin without a list shows its device only by opening it, which takes its own manifest.
  if (!plugin->device_list && manifest.version == plugin->version) {
    QUENCH_ASSIGN(const auto device,
                  runtime::Device::open({manifest.name, manifest.version, manifest.options}, 0));
    devices = {device->info()};
  }
  manifest.version = plugin->version;
  for (const quench_device_info& info : devices) {
    target.devices.push_back(
        {static_cast<uint32_t>(target.devices.size()), std::string(runtime::textOf(info.name)),
         std::string(runtime::textOf(info.driver_version)), info.fast_memory_bytes});
  }
  return {};
}

std::optional<std::string> failureOf(const Status& status) {
  return status.ok() ? std::nullopt : std::optional(status.error().message());
}

}  // namespace

std::string TargetSummary::helpOf(const ops::TargetOption& option) const {
  const auto found = manifest.optionHelp.find(option.name);
  return found == manifest.optionHelp.end() ? "" : found->second;
}

TargetList listTargets() {
  TargetList list{{summarizeCpu()}, runtime::pluginFolders()};
  for (const std::string& name : runtime::pluginNames()) {
    TargetSummary& target = list.targets.emplace_back();
    target.manifest.name = name;
    target.compileFailure = failureOf(readFiles(target));
    target.runFailure = failureOf(findDevices(target));
  }
  return list;
}

}  // namespace quench::driver
