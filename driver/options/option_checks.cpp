// What the options mean together.
#include <algorithm>

#include "driver/options/cpu_option.h"
#include "driver/options/options.h"

namespace quench::driver {
namespace {

using Paths = std::vector<std::filesystem::path>;

/// Refuses any of these options that is given, with the reason after its name.
Status refuseAny(const CompileOptions& options, std::initializer_list<std::string_view> names,
                 std::string_view reason) {
  for (const OptionSpec* option : options.given) {
    QUENCH_REQUIRE(std::ranges::find(names, option->name) == names.end(), "--", option->name, " ",
                   reason);
  }
  return {};
}

Status checkCalibration(const CompileOptions& options) {
  const Precision precision = options.effectivePrecision();
  if (options.scheme) {
    return refuseAny(options,
                     {"precision", "method", "percentile", "effort", "min-sqnr", "max-drop",
                      "stats", "save-stats"},
                     "has no effect with --scheme, which has settled that already");
  }
  if (!options.isCalibrated()) {
    QUENCH_REQUIRE(precision != Precision::int16,
                   "--precision int16 needs samples to calibrate on; give them with --calib DATA");
    return refuseAny(options, {"method", "percentile", "effort", "save-stats"},
                     "has no effect without calibration; give samples with --calib DATA");
  }
  QUENCH_REQUIRE(!options.percentile || options.method == quantization::RangeMethod::percentile,
                 "--percentile has no effect without --method percentile");
  const bool takesEightBits = precision == Precision::int8 || precision == Precision::int4;
  if (!takesEightBits && !options.rules) {
    QUENCH_TRY(refuseAny(options, {"method"},
                         text("has no effect in ", precision, ", where no activation has 8 bits")));
  }
  if (precision == Precision::f16 && !options.rules) {
    QUENCH_TRY(refuseAny(options, {"effort"}, "has no effect in f16"));
  }
  return {};
}

Status checkBudget(const CompileOptions& options) {
  QUENCH_REQUIRE(!options.labels || options.maxDrop, "--labels has no effect without --max-drop");
  if (!options.hasBudget()) {
    return refuseAny(options, {"holdout"}, "has no effect without --min-sqnr or --max-drop");
  }
  if (!options.calibration && !options.holdout) {
    return refuseAny(options, {"min-sqnr", "max-drop"},
                     "needs samples to check on; give them with --calib DATA or --holdout DATA");
  }
  return {};
}

Status checkTargets(const CompileOptions& options) {
  const TargetOptions& targets = options.targets;
  if (!targets.names.empty() && targets.names[0] != "cpu") {
    return {};
  }
  constexpr std::string_view kReason = "has no effect without a --target other than cpu";
  QUENCH_REQUIRE(!targets.isRequired, "--require-target ", kReason);
  QUENCH_REQUIRE(!targets.stripsPortableCopy, "--strip-portable ", kReason);
  return refuseAny(options, {"placement", "target-option", "fast-memory", "max-scratch"}, kReason);
}

Paths present(std::initializer_list<std::optional<std::filesystem::path>> all) {
  Paths paths;
  for (const auto& path : all) {
    if (path) {
      paths.push_back(*path);
    }
  }
  return paths;
}

}  // namespace

Precision CompileOptions::effectivePrecision() const {
  if (isCalibrated()) {
    return precision.value_or(Precision::int8);
  }
  if (precision == Precision::int8) {
    return Precision::int8_weights;
  }
  return precision == Precision::int4 ? Precision::int4_weights
                                      : precision.value_or(Precision::f32);
}

quantization::RangeChoice CompileOptions::effectiveRangeChoice() const {
  const quantization::RangeChoice defaults;
  return {method.value_or(defaults.method), percentile.value_or(defaults.percentile)};
}

Paths CompileOptions::inputPaths() const {
  Paths paths = present({calibration, rules, targets.placement, scheme, holdout, labels,
                         autotunes ? std::nullopt : tuning});
  paths.insert(paths.end(), constantFiles.begin(), constantFiles.end());
  paths.insert(paths.end(), statistics.begin(), statistics.end());
  return paths;
}

Paths CompileOptions::outputPaths() const {
  return present({statisticsOutput, schemeOutput, autotunes ? tuning : std::nullopt});
}

Status CompileOptions::check() const {
  QUENCH_TRY(checkCalibration(*this));
  QUENCH_TRY(checkBudget(*this));
  QUENCH_TRY(checkCpu(*this));
  QUENCH_TRY(checkTargets(*this));
  if (effectivePrecision() == Precision::f32 && !rules && !scheme) {
    QUENCH_TRY(refuseAny(*this,
                         {"effort", "min-sqnr", "max-drop", "stats", "save-stats", "save-scheme"},
                         "has no effect without quantization; give --calib DATA or a --precision "
                         "other than f32"));
  }
  if (!image.frame) {
    QUENCH_TRY(refuseAny(*this, {"frame-color"}, "has no effect without --frame"));
  }
  QUENCH_REQUIRE(!image.frame || !integerInputs,
                 "--integer-inputs has no effect with --frame, whose input is bytes already");
  for (const auto& [name, shape] : shapes) {
    QUENCH_REQUIRE(!constants.contains(name), "input '", name, "' has both --shape and --const");
  }
  return {};
}

}  // namespace quench::driver
