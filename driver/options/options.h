// The options of a compile. Each is declared once, in a table that every front end reads.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "artifact/state.h"
#include "ops/image_options.h"
#include "ops/tensor.h"
#include "quantization/precision.h"
#include "quantization/range.h"

namespace quench::driver {

using quantization::Effort;
using quantization::Precision;

/// The parts of a compile, in order.
QUENCH_NAMED_ENUM(Stage, import, optimize, quantize, schedule);

struct OptionSpec;

/// Where the ops run.
struct TargetOptions {
  /// In order of preference.
  std::vector<std::string> names;
  bool isRequired = false;
  /// Each is `KEY=VALUE` or `TARGET.KEY=VALUE`.
  std::vector<std::string> settings;
  /// A file of rules, or the rules themselves.
  std::optional<std::string> placement;
  /// In bytes, for each device.
  std::optional<int64_t> fastMemory;
  std::optional<int64_t> maxScratch;
  bool stripsPortableCopy = false;
};

struct CompileOptions {
  std::optional<std::filesystem::path> calibration;
  /// Saved statistics, which add to those of the calibration data.
  std::vector<std::filesystem::path> statistics;
  std::optional<std::filesystem::path> statisticsOutput;
  std::optional<std::filesystem::path> scheme;
  std::optional<std::filesystem::path> schemeOutput;
  /// By default int8 with calibration data or for a quantized model, and otherwise f32.
  std::optional<Precision> precision;
  std::optional<quantization::RangeMethod> method;
  std::optional<double> percentile;
  std::optional<Effort> effort;
  std::optional<double> minSqnrDb;
  /// In points of top-1 accuracy.
  std::optional<double> maxDrop;
  /// The samples that a budget is checked on, and their labels or else the calibration data's.
  std::optional<std::filesystem::path> holdout;
  std::optional<std::filesystem::path> labels;
  /// By input name. A dimension is one size, or a range of them.
  std::map<std::string, std::vector<ops::Interval>> shapes;
  /// By the name of an open dimension.
  std::map<std::string, ops::Interval> dims;
  std::map<std::string, ops::Tensor> constants;
  /// Where those came from, so that no output overwrites one.
  std::vector<std::filesystem::path> constantFiles;
  std::vector<std::string> outputs;
  std::optional<int64_t> maxPasses;
  std::vector<artifact::StatePair> states;
  std::optional<std::filesystem::path> rules;
  ops::ImageOptions image;
  /// Quantized inputs, or outputs, stay integers at the artifact's ports.
  bool integerInputs = false;
  bool integerOutputs = false;
  TargetOptions targets;
  std::optional<std::string> cpu;
  std::optional<std::filesystem::path> dumpFolder;
  bool autotunes = false;
  std::optional<std::filesystem::path> tuning;
  /// The options that `setOption` has set.
  std::vector<const OptionSpec*> given;

  bool isCalibrated() const { return calibration || !statistics.empty(); }
  bool hasBudget() const { return minSqnrDb || maxDrop; }
  /// Without calibration, int8 and int4 are for the weights alone.
  Precision effectivePrecision() const;
  quantization::RangeChoice effectiveRangeChoice() const;
  Effort effectiveEffort() const { return effort.value_or(Effort::full); }
  /// The files and folders that the options name to be read, and the files to be written.
  std::vector<std::filesystem::path> inputPaths() const;
  std::vector<std::filesystem::path> outputPaths() const;
  /// Refuses options that contradict each other or would have no effect.
  Status check() const;
};

struct OptionSpec {
  /// Without dashes.
  std::string_view name;
  /// Empty for a switch, whose value is `true` or `false`.
  std::string_view valueName;
  std::string_view help;
  bool repeats = false;
  Status (*parse)(std::string_view value, CompileOptions& options) = nullptr;
  /// It acts in these stages and those between them.
  Stage first = Stage::quantize;
  Stage last = Stage::quantize;
};

std::span<const OptionSpec> compileOptionSpecs();

/// Errors start with the flag and its value.
Status setOption(CompileOptions& options, std::string_view name, std::string_view value);

}  // namespace quench::driver
