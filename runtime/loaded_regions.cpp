#include "runtime/loaded_regions.h"

#include "artifact/region_rules.h"
#include "runtime/program_cache.h"

namespace quench::runtime {
namespace {

Status checkScratch(const artifact::Program& program, int64_t limit) {
  for (const artifact::Region& region : program.regions) {
    QUENCH_REQUIRE(region.scratchBytes <= limit, "a region of target '",
                   program.targets[region.target].name, "' needs ", region.scratchBytes,
                   " bytes of device scratch, but the cap is ", limit,
                   "; raise the cap, or compile with --max-scratch ", limit);
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<LoadedRegions>> LoadedRegions::load(const artifact::Program& program,
                                                           std::span<const DeviceChoice> choices,
                                                           const ModelOptions& options) {
  QUENCH_TRY(checkScratch(program, options.maxScratch.value_or(kSaturated)));
  QUENCH_ASSIGN(const ProgramCache cache, ProgramCache::open(options.cacheFolder));
  std::unique_ptr<LoadedRegions> loaded(new LoadedRegions(program));
  for (const artifact::Region& region : program.regions) {
    if (!loaded->deviceOf(region.target)) {
      QUENCH_TRY(loaded->open(region.target, choices[region.target], options.holdsFastMemory));
    }
    QUENCH_TRY(loaded->loadNext(cache));
  }
  return loaded;
}

LoadedRegions::~LoadedRegions() {
  for (size_t index = 0; index < programs_.size(); ++index) {
    deviceOf(program_.regions[index].target)->unload(programs_[index]);
  }
}

Device* LoadedRegions::deviceWithBuffers() const {
  for (const OpenTarget& target : targets_) {
    if (target.device && target.device->plugin().buffers) {
      return target.device.get();
    }
  }
  return nullptr;
}

Status LoadedRegions::open(size_t target, const DeviceChoice& choice, bool holdsFastMemory) {
  const Result<std::shared_ptr<Device>> device = Device::open(choice.target, choice.index);
  QUENCH_REQUIRE(device.ok(), "the artifact is compiled for target '", choice.target.name, "' ",
                 choice.target.version, ": ", device.error().message(),
                 artifact::isStripped(program_.graph)
                     ? ""
                     : ". Without the device, --portable runs it on the CPU");
  int64_t fastBytes = 0;
  for (const artifact::Region& region : program_.regions) {
    fastBytes = std::max(fastBytes, region.target == target ? region.fastBytes : 0);
  }
  QUENCH_ASSIGN(auto lease, within(FastMemoryLease::take(**device, fastBytes, holdsFastMemory),
                                   "target '", choice.target.name, "'"));
  targets_[target] = {*device, std::move(lease)};
  return {};
}

Status LoadedRegions::loadNext(const ProgramCache& cache) {
  const artifact::Region& region = program_.regions[programs_.size()];
  const artifact::Target& target = program_.targets[region.target];
  const auto& [device, fastMemory] = targets_[region.target];
  std::string built;
  auto request = sized<quench_load_request>();
  request.blob = bytesOf(region.blob);
  request.cache = sinkTo(built);
  request.fast_memory_offset = fastMemory->offset();
  request.fast_memory_bytes = fastMemory->bytes();
  request.fast_memory_is_exclusive = fastMemory->isExclusive();
  const Digest key = cache.isEnabled() ? ProgramCache::keyOf(*device, target, request) : Digest();
  const std::string cached = cache.isEnabled() ? cache.find(key) : "";
  request.cached = {cached.data(), cached.size()};

  const Result<quench_program*> program = device->load(request);
  QUENCH_REQUIRE(program.ok(), "plugin '", target.name, "' ", device->plugin().version,
                 " cannot load the blob that version ", target.version, " compiled for region ",
                 programs_.size(), ": ", program.error().message(),
                 target.version == device->plugin().version
                     ? ""
                     : "; compile the model again with this plugin");
  programs_.push_back(*program);
  cacheUse_.hits += built.empty() && !cached.empty() ? 1 : 0;
  cacheUse_.misses += built.empty() ? 0 : 1;
  if (cache.isEnabled() && !built.empty()) {
    cache.store(key, built);
  }
  return {};
}

Status LoadedRegions::run(size_t region, const quench_run_request& request,
                          std::span<uint64_t> nanoseconds) const {
  const auto& [device, fastMemory] = targets_[program_.regions[region].target];
  std::unique_lock turn(fastMemory->turn(), std::defer_lock);
  if (program_.regions[region].fastBytes > 0) {
    turn.lock();
  }
  return within(device->run(programs_[region], request, nanoseconds), "target '",
                device->plugin().name, "' failed in region ", region);
}

}  // namespace quench::runtime
