#include "driver/compile/placement.h"

#include "codegen/regions.h"
#include "driver/compile/apply_rules.h"
#include "driver/formats/manifest_file.h"
#include "driver/formats/provenance.h"
#include "driver/text/formatting.h"
#include "ir/origin.h"
#include "ir/placement.h"
#include "ir/to_graph.h"
#include "runtime/model_options.h"
#include "runtime/plugins.h"
#include "targets/assign.h"

namespace quench::driver {
namespace {

using targets::Target;

/// Finds the manifest and the plugin. The options and the limits are the manifest's defaults.
Result<Target> openTarget(std::string_view name) {
  QUENCH_ASSIGN(const std::string stem, runtime::findPlugin(name));
  QUENCH_ASSIGN(targets::Manifest manifest, readManifest(stem + ".json"));
  return Target::open(std::move(manifest));
}

Status limitMemory(std::span<Target> targets, const TargetOptions& options) {
  const Target& largest = *std::ranges::max_element(targets, {}, &Target::fastLimit);
  QUENCH_REQUIRE(
      !options.fastMemory || (largest.fastLimit > 0 && options.fastMemory <= largest.fastLimit),
      "--fast-memory ", *options.fastMemory, ": target '", largest.name(), "' has ",
      largest.fastLimit > 0 ? text("only ", largest.fastLimit, " bytes") : "none",
      "; ask for less, or leave it out");
  for (Target& target : targets) {
    target.fastLimit = std::min(target.fastLimit, options.fastMemory.value_or(kSaturated));
    if (options.maxScratch) {
      target.scratchLimit = std::min(*options.maxScratch, target.scratchLimit.value_or(kSaturated));
    }
  }
  return {};
}

/// Text that names no file is the rules themselves, unless it looks like the name of one.
Result<Rules> readFileOrText(const std::string& given) {
  std::error_code ignored;
  const bool looksLikeRules = given.find_first_of("{[:|\n") != std::string::npos ||
                              given.find_first_of("./") == std::string::npos;
  return looksLikeRules && !std::filesystem::exists(given, ignored)
             ? parseRules(given, "--placement", RuleUse::placement)
             : readRules(given, RuleUse::placement);
}

Result<Rules> readPlacementRules(const TargetOptions& options) {
  if (!options.placement) {
    return Rules();
  }
  QUENCH_ASSIGN(Rules rules, readFileOrText(*options.placement));
  for (const Rule& rule : rules) {
    QUENCH_REQUIRE(rule.target == nn::kCpu || llvm::is_contained(options.names, *rule.target),
                   rule.place, ": the target '", *rule.target, "' is not in --target ",
                   join(options.names, ","), "; add it there, or use one of those or cpu");
  }
  return rules;
}

/// The types in which the target multiplies or, if it has no products, those of any of its ops.
std::set<ops::ElementType> typesOf(const targets::Manifest& manifest) {
  std::set<ops::ElementType> ofProducts;
  std::set<ops::ElementType> ofAny;
  for (const targets::OpEntry& entry : manifest.ops) {
    const ops::Op& op = targets::sampleOp(entry.op);
    ofAny.insert(entry.types.begin(), entry.types.end());
    if (ops::hasWeights(op) || ops::isOneOf<ops::MatMul>(op)) {
      ofProducts.insert(entry.types.begin(), entry.types.end());
    }
  }
  return ofProducts.empty() ? ofAny : ofProducts;
}

void warnOfUnmetRules(std::span<mlir::Operation* const> ops, Reporter& reporter) {
  const auto isUnmet = [](mlir::Operation* op) {
    // These get the request of the op that they round for.
    return !mlir::isa<nn::QuantizeOp, nn::DequantizeOp>(op) && !nn::isOnDevice(op) &&
           nn::requestedTargetOf(op).value_or(std::string(nn::kCpu)) != nn::kCpu;
  };
  if (const auto first = std::ranges::find_if(ops, isUnmet); first != ops.end()) {
    const auto others = std::ranges::count_if(ops, isUnmet) - 1;
    reporter.warning(
        text("despite its rule, node '", nn::nodeNameOf((*first)->getLoc()), "' stays on the CPU: ",
             (*first)->getAttrOfType<mlir::StringAttr>(nn::kCpuReasonAttribute).getValue(),
             others > 0 ? text("; quench inspect gives the reasons of ", others, " more") : ""));
  }
}

void reportTarget(const Target& target, const artifact::Program& program, Reporter& reporter) {
  size_t regions = 0;
  size_t spilling = 0;
  int64_t spilled = 0;
  for (const artifact::Region& region : program.regions) {
    if (program.targets[region.target].name == target.name()) {
      ++regions;
      spilling += region.spilledBytes > 0 ? 1 : 0;
      spilled = saturatingAdd(spilled, region.spilledBytes);
    }
  }
  if (regions == 0) {
    reporter.warning(text("no op runs on ", target.name(), "; quench inspect says why"));
  } else if (spilling > 0) {
    reporter.note(text(bytes(spilled), " of tensors in ", spilling, " of ", regions,
                       " regions spill from the ", bytes(target.fastLimit), " of fast memory on ",
                       target.name()));
  }
}

}  // namespace

Result<Placement> openPlacement(const TargetOptions& options) {
  Placement placement{.isRequired = options.isRequired};
  for (const std::string& name : options.names) {
    if (name != nn::kCpu) {
      QUENCH_ASSIGN(placement.targets.emplace_back(), openTarget(name));
    }
  }
  if (placement.targets.empty()) {
    return placement;
  }
  const auto records =
      llvm::map_to_vector(placement.targets, [](Target& target) { return &target.record; });
  for (const std::string& setting : options.settings) {
    QUENCH_TRY(within(runtime::applyTargetOption(records, setting, ops::OptionPhase::compile),
                      "--target-option"));
  }
  QUENCH_TRY(limitMemory(placement.targets, options));
  return placement;
}

Status checkPlacement(const TargetOptions& options) {
  QUENCH_TRY(openPlacement(options));
  QUENCH_TRY(readPlacementRules(options));
  return {};
}

Status applyPlacement(Build& build, const TargetOptions& options) {
  if (build.placement.targets.empty()) {
    return {};
  }
  std::string& record = build.checkpoint.provenance.options;
  record = recordTargets(record, options);
  QUENCH_ASSIGN(const Rules rules, readPlacementRules(options));
  return applyRules(rules, build.pipeline->function(), build.onnxNodes);
}

Status checkPrecision(const Build& build) {
  const Precision precision = build.checkpoint.precision;
  // Without samples, f16 is for the weights alone.
  const bool hasFloatData =
      precision == Precision::f16 && build.checkpoint.calibratedRanges.empty();
  const ops::ElementType type = targets::dataTypeOf(hasFloatData ? Precision::f32 : precision);
  std::vector<std::string> offers;
  for (const Target& target : build.placement.targets) {
    const std::set<ops::ElementType> types = typesOf(target.manifest);
    if (types.contains(type)) {
      return {};
    }
    offers.push_back(text("target '", target.name(), "' computes ",
                          types.empty() ? "nothing" : "in " + join(types, " and ")));
  }
  QUENCH_REQUIRE(offers.empty(), "the precision is ", precision, ", but ", join(offers, ", and "),
                 type != ops::ElementType::f32 || build.samples
                     ? "; choose another --precision"
                     : "; integers need samples, given with --calib DATA");
  return {};
}

Status reportPlacement(const Build& build, Reporter& reporter) {
  if (build.placement.targets.empty()) {
    return {};
  }
  QUENCH_ASSIGN(const nn::ConvertedFunction converted, nn::toGraph(build.pipeline->function()));
  artifact::Program program;
  QUENCH_TRY(codegen::collectRegions(converted.nodes, program));
  warnOfUnmetRules(converted.nodes, reporter);
  for (const Target& target : build.placement.targets) {
    reportTarget(target, program, reporter);
  }
  return {};
}

}  // namespace quench::driver
