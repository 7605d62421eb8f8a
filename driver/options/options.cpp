#include "driver/options/options.h"

#include <charconv>
#include <cmath>

#include "llvm/ADT/StringExtras.h"

#include "base/byte_count.h"
#include "data/npy.h"
#include "driver/options/cpu_option.h"

namespace quench::driver {
namespace {

template <class Number>
Result<Number> parseNumber(llvm::StringRef word) {
  word = word.trim();
  Number number{};
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  QUENCH_REQUIRE(error == std::errc() && end == word.end() && std::isfinite(number), "'", word,
                 "' is not ", std::is_integral_v<Number> ? "a whole number" : "a number");
  return number;
}

/// `48`, or `16..320`.
Result<ops::Interval> parseSize(llvm::StringRef word) {
  const auto [first, last] = word.contains("..") ? word.split("..") : std::pair(word, word);
  QUENCH_ASSIGN(const int64_t low, parseNumber<int64_t>(first));
  QUENCH_ASSIGN(const int64_t high, parseNumber<int64_t>(last));
  QUENCH_REQUIRE(low >= 0 && high <= ops::kMaxElements, "a size must be in 0..", ops::kMaxElements);
  QUENCH_REQUIRE(low <= high, "the range ", word, " is empty");
  return ops::Interval{low, high};
}

Result<std::vector<ops::Interval>> parseShape(llvm::StringRef words) {
  std::vector<ops::Interval> shape;
  for (const llvm::StringRef word : llvm::split(words, words.contains(',') ? ',' : 'x')) {
    QUENCH_ASSIGN(shape.emplace_back(), parseSize(word));
  }
  QUENCH_REQUIRE(shape.size() <= ops::kMaxRank, "the rank is above the limit of ", ops::kMaxRank);
  return shape;
}

/// Adds `NAME=VALUE` to a map. Names may hold `=` themselves, so the last one splits.
template <class Value, class Parse>
Status addNamed(llvm::StringRef assignment, std::map<std::string, Value>& map, Parse parse) {
  const auto [name, value] = assignment.rsplit('=');
  QUENCH_REQUIRE(!name.empty() && !value.empty(),
                 "expected NAME=VALUE, with the name that the model gives it");
  QUENCH_REQUIRE(!map.contains(name.str()), "'", name, "' is given twice");
  QUENCH_ASSIGN(map[name.str()], parse(value));
  return {};
}

Status parseChannelValues(llvm::StringRef words, InlineVector<float, 4>& values) {
  const size_t count = words.count(',') + 1;
  QUENCH_REQUIRE(count == 1 || count == 3, "give one value, or three for the three channels");
  values = {};
  for (const llvm::StringRef word : llvm::split(words, ',')) {
    QUENCH_ASSIGN(const float value, parseNumber<float>(word));
    values.push_back(value);
  }
  return {};
}

template <NamedEnum Enum, class Target>
Status assignEnum(std::string_view word, Target& target) {
  QUENCH_ASSIGN(target, parseEnum<Enum>(word));
  return {};
}

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

Status assignNumber(std::string_view word, double least, double most,
                    std::optional<double>& target) {
  QUENCH_ASSIGN(target, parseNumber<double>(word));
  QUENCH_REQUIRE(target >= least, "it must be at least ", least);
  QUENCH_REQUIRE(target <= most, "it must be at most ", most);
  return {};
}

template <class Path>
Status assignPath(std::string_view word, Path& target) {
  QUENCH_REQUIRE(!word.empty(), "the path is empty");
  target = word;
  return {};
}

Status assignSwitch(std::string_view word, bool& target) {
  QUENCH_REQUIRE(word == "true" || word == "false", "expected true or false");
  target = word == "true";
  return {};
}

Status parseFrame(llvm::StringRef words, std::optional<ops::FrameSize>& frame) {
  constexpr int64_t kMaxSide = 16384;
  const auto [first, second] = words.split('x');
  ops::FrameSize& size = frame.emplace();
  QUENCH_REQUIRE(!first.getAsInteger(10, size.width) && !second.getAsInteger(10, size.height),
                 "expected a width and a height, as in 640x480");
  QUENCH_REQUIRE(
      std::min(size.width, size.height) > 0 && std::max(size.width, size.height) <= kMaxSide,
      "each side must be in 1..", kMaxSide);
  return {};
}

Status assignBytes(std::string_view word, std::optional<int64_t>& target) {
  QUENCH_ASSIGN(target, parseByteCount(word));
  return {};
}

/// The importer converts it to the input's type.
Result<ops::Tensor> readConstant(std::string_view word, CompileOptions& options) {
  if (word == "true" || word == "false") {
    return ops::Tensor::of({}, std::vector<int64_t>{word == "true" ? 1 : 0});
  }
  if (const Result<int64_t> whole = parseNumber<int64_t>(word); whole.ok()) {
    return ops::Tensor::of({}, std::vector{*whole});
  }
  if (const Result<double> real = parseNumber<double>(word); real.ok()) {
    return ops::Tensor::of({}, std::vector{*real});
  }
  return data::readNpy(options.constantFiles.emplace_back(word));
}

/// The CPU takes all that is left, so it is last whether it is named or not.
Status addTargets(std::string_view words, std::vector<std::string>& names) {
  for (const llvm::StringRef word : llvm::split(words, ',')) {
    const std::string name = word.trim().str();
    QUENCH_REQUIRE(!name.empty(), "a name is empty");
    QUENCH_REQUIRE(!llvm::is_contained(names, name), "'", name, "' is given twice");
    QUENCH_REQUIRE(!llvm::is_contained(names, "cpu"), "the CPU takes every op, so '", name,
                   "' would get none; put cpu last");
    names.push_back(name);
  }
  return {};
}

using Text = std::string_view;

constexpr OptionSpec kSpecs[] = {
    {"calib", "DATA",
     "Samples to calibrate on: an image, a .npy, .npz or .pb, or a folder of those", false,
     [](Text value, CompileOptions& options) { return assignPath(value, options.calibration); },
     Stage::import, Stage::quantize},
    {"precision", "f32|f16|int16|int8|int4",
     "The default is int8 with --calib, and f32 without. Without it, int8 and int4 round only the "
     "weights, as int8_weights and int4_weights always do",
     false,
     [](Text value, CompileOptions& options) {
       return assignEnum<Precision>(value, options.precision);
     }},
    {"min-sqnr", "DB", "Raise the precision of layers until every output has this SQNR", false,
     [](Text value, CompileOptions& options) {
       return assignNumber(value, 0, kUnlimited, options.minSqnrDb);
     }},
    {"max-drop", "POINTS", "Likewise, until top-1 accuracy falls by at most this", false,
     [](Text value, CompileOptions& options) {
       return assignNumber(value, 0, 100, options.maxDrop);
     }},
    {"holdout", "DATA", "Check those budgets on this data, and not on a part of --calib", false,
     [](Text value, CompileOptions& options) { return assignPath(value, options.holdout); }},
    {"labels", "FILE", "For --max-drop: the classes of --holdout, or else of --calib", false,
     [](Text value, CompileOptions& options) { return assignPath(value, options.labels); }},
    {"method", "best|minmax|percentile|kl|mse",
     "How to choose ranges. The default, best, goes by the error in the layers that read each",
     false,
     [](Text value, CompileOptions& options) {
       return assignEnum<quantization::RangeMethod>(value, options.method);
     }},
    {"percentile", "P", "What each end covers with --method percentile. The default is 99.999",
     false,
     [](Text value, CompileOptions& options) -> Status {
       QUENCH_TRY(assignNumber(value, 0, 100, options.percentile));
       QUENCH_REQUIRE(options.percentile > 50, "it must be above 50, as 99.99 is");
       return {};
     }},
    {"save-stats", "FILE.npz", "Keep what calibration has measured", false,
     [](Text value, CompileOptions& options) {
       return assignPath(value, options.statisticsOutput);
     }},
    {"stats", "FILE.npz", "Calibrate from such files, merged with each other and with --calib",
     true,
     [](Text value, CompileOptions& options) {
       return assignPath(value, options.statistics.emplace_back());
     }},
    {"save-scheme", "FILE.json", "Keep every precision and range, to edit and compile again", false,
     [](Text value, CompileOptions& options) { return assignPath(value, options.schemeOutput); }},
    {"scheme", "FILE.json", "Quantize as such a file says, without data", false,
     [](Text value, CompileOptions& options) { return assignPath(value, options.scheme); }},
    {"effort", "full|plain",
     "Fit scales and weights to the samples (default), or only choose ranges", false,
     [](Text value, CompileOptions& options) { return assignEnum<Effort>(value, options.effort); }},
    {"shape", "INPUT=1x3x48x16..320",
     "The shape of an input with open dimensions, each a size or a range", true,
     [](Text value, CompileOptions& options) {
       return addNamed(value, options.shapes, parseShape);
     },
     Stage::import, Stage::import},
    {"dim", "SYMBOL=1..512", "The size or range of every open dimension with this name", true,
     [](Text value, CompileOptions& options) { return addNamed(value, options.dims, parseSize); },
     Stage::import, Stage::import},
    {"max-passes", "N", "The most passes of a loop whose end is known only at run time", false,
     [](Text value, CompileOptions& options) -> Status {
       QUENCH_ASSIGN(options.maxPasses, parseNumber<int64_t>(value));
       QUENCH_REQUIRE(options.maxPasses > 0, "expected a number above zero");
       return {};
     },
     Stage::import, Stage::import},
    {"const", "INPUT=FILE.npy",
     "Fix an input to the array in a file, or a scalar to a number, true or false", true,
     [](Text value, CompileOptions& options) {
       return addNamed(value, options.constants,
                       [&](Text word) { return readConstant(word, options); });
     },
     Stage::import, Stage::import},
    {"outputs", "NAME,...", "Compute these tensors instead of the model's outputs", true,
     [](Text value, CompileOptions& options) -> Status {
       // A name may hold a comma, so only the model can tell whether this is a list.
       QUENCH_REQUIRE(!value.empty(), "the name is empty");
       options.outputs.emplace_back(value);
       return {};
     },
     Stage::import, Stage::import},
    {"state", "OUTPUT=INPUT", "Take the samples as frames, and feed this output back to this input",
     true,
     [](Text value, CompileOptions& options) -> Status {
       const auto [output, input] = llvm::StringRef(value).rsplit('=');
       QUENCH_REQUIRE(!output.empty() && !input.empty(), "expected OUTPUT=INPUT");
       options.states.push_back({output.str(), input.str()});
       return {};
     },
     Stage::import, Stage::import},
    {"rules", "FILE", "The precision and method of chosen layers, as JSON or a Paddle Lite list",
     false, [](Text value, CompileOptions& options) { return assignPath(value, options.rules); }},
    {"mean", "V,...", "Subtracted from an image's pixels, which are 0..255. The default is 0",
     false,
     [](Text value, CompileOptions& options) {
       return parseChannelValues(value, options.image.mean);
     },
     Stage::import, Stage::quantize},
    {"std", "V,...", "Divides an image's pixels after that. The default is 1", false,
     [](Text value, CompileOptions& options) {
       return parseChannelValues(value, options.image.deviation);
     },
     Stage::import, Stage::quantize},
    {"color", "rgb|bgr|gray", "The order of an image's channels. The default is rgb", false,
     [](Text value, CompileOptions& options) {
       return assignEnum<ops::ColorOrder>(value, options.image.color);
     },
     Stage::import, Stage::quantize},
    {"resize", "stretch|crop|letterbox",
     "How an image gets the input's size. The default is stretch", false,
     [](Text value, CompileOptions& options) {
       return assignEnum<ops::ImageFit>(value, options.image.fit);
     },
     Stage::import, Stage::quantize},
    {"frame", "WIDTHxHEIGHT",
     "Take u8 frames of this size, channels last, and do those four steps in the artifact", false,
     [](Text value, CompileOptions& options) { return parseFrame(value, options.image.frame); },
     Stage::import, Stage::import},
    {"frame-color", "rgb|bgr|gray",
     "What such a frame holds. The default is rgb, or gray for a model with one channel", false,
     [](Text value, CompileOptions& options) {
       return assignEnum<ops::ColorOrder>(value, options.image.frameColor);
     },
     Stage::import, Stage::import},
    {"integer-inputs", "", "Take f32 inputs as quantized integers, whose scales inspect shows",
     false,
     [](Text value, CompileOptions& options) { return assignSwitch(value, options.integerInputs); },
     Stage::import, Stage::quantize},
    {"integer-outputs", "", "Likewise give f32 outputs as quantized integers", false,
     [](Text value, CompileOptions& options) {
       return assignSwitch(value, options.integerOutputs);
     },
     Stage::import, Stage::quantize},
    {"cpu", "NAME", "Pack the weights for this CPU, such as cortex-a76. Any other runs them too",
     false,
     [](Text value, CompileOptions& options) {
       options.cpu = value;
       return checkCpuName(value);
     },
     Stage::schedule, Stage::schedule},
    {"target", "NAME,...", "Where ops run, in order of preference. The CPU takes what is left",
     true,
     [](Text value, CompileOptions& options) { return addTargets(value, options.targets.names); },
     Stage::quantize, Stage::schedule},
    {"placement", "FILE|RULES", "The targets of chosen layers, as JSON or a Paddle Lite list",
     false,
     [](Text value, CompileOptions& options) {
       return assignPath(value, options.targets.placement);
     },
     Stage::quantize, Stage::schedule},
    {"require-target", "", "Fail if an op stays on the CPU, unless a rule places it there", false,
     [](Text value, CompileOptions& options) {
       return assignSwitch(value, options.targets.isRequired);
     },
     Stage::schedule, Stage::schedule},
    {"target-option", "KEY=VALUE", "Set an option of the targets, or with TARGET.KEY of one", true,
     [](Text value, CompileOptions& options) -> Status {
       options.targets.settings.emplace_back(value);
       return {};
     },
     Stage::schedule, Stage::schedule},
    {"fast-memory", "BYTES", "The most on-chip memory to use on a device. The default is all",
     false,
     [](Text value, CompileOptions& options) {
       return assignBytes(value, options.targets.fastMemory);
     },
     Stage::schedule, Stage::schedule},
    {"max-scratch", "BYTES", "The most other device memory that a region may work in", false,
     [](Text value, CompileOptions& options) {
       return assignBytes(value, options.targets.maxScratch);
     },
     Stage::schedule, Stage::schedule},
    {"strip-portable", "", "Leave out the weights with which the CPU could run the regions", false,
     [](Text value, CompileOptions& options) {
       return assignSwitch(value, options.targets.stripsPortableCopy);
     },
     Stage::schedule, Stage::schedule},
    {"autotune", "", "Choose kernels by timing them on this machine", false,
     [](Text value, CompileOptions& options) { return assignSwitch(value, options.autotunes); },
     Stage::schedule, Stage::schedule},
    {"tuning", "FILE.json", "Take such choices from this file. With --autotune, add new ones to it",
     false, [](Text value, CompileOptions& options) { return assignPath(value, options.tuning); },
     Stage::schedule, Stage::schedule},
    {"dump-dir", "DIR", "Keep the IR after each pass in this folder", false,
     [](Text value, CompileOptions& options) { return assignPath(value, options.dumpFolder); },
     Stage::import, Stage::schedule},
};

}  // namespace

std::span<const OptionSpec> compileOptionSpecs() { return kSpecs; }

Status setOption(CompileOptions& options, std::string_view name, std::string_view value) {
  const auto* spec = std::ranges::find(kSpecs, name, &OptionSpec::name);
  QUENCH_REQUIRE(spec != std::end(kSpecs), "there is no option '", name, "'");
  options.given.push_back(spec);
  return within(spec->parse(value, options), "--", name, " ", value);
}

}  // namespace quench::driver
