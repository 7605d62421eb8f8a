#include <cmath>

#include "driver/formats/fitted_weights.h"
#include "driver/formats/scheme_file.h"
#include "driver/text/spelling.h"
#include "quantization/check_scheme.h"
#include "quantization/float_weights.h"
#include "quantization/scheme_weights.h"

namespace quench::driver {
namespace {

using quantization::Range;
using quantization::Scheme;

/// A key that is missing gives none.
Result<std::vector<float>> readFloats(const JsonValue* list) {
  std::vector<float> values;
  if (!list) {
    return values;
  }
  QUENCH_ASSIGN(const auto elements, list->elements());
  for (const JsonValue& element : elements) {
    QUENCH_ASSIGN(const double value, element.number());
    if (!std::isfinite(values.emplace_back(static_cast<float>(value)))) {
      return element.refuse("is too large for f32");
    }
  }
  return values;
}

Result<std::optional<Range>> readRange(const JsonValue* list) {
  QUENCH_ASSIGN(const std::vector<float> ends, readFloats(list));
  if (list && (ends.size() != 2 || ends[0] > ends[1])) {
    return list->refuse("expected the low end and then the high end, as in [-1, 6]");
  }
  return list ? std::optional(Range{ends[0], ends[1]}) : std::nullopt;
}

Result<ops::ImageOptions> readImageOptions(const JsonValue& json) {
  QUENCH_TRY(json.checkKeys({"mean", "std", "color", "resize", "frame", "frame_color"}));
  ops::ImageOptions image;
  for (const auto& [key, field] : {std::pair("mean", &image.mean), {"std", &image.deviation}}) {
    QUENCH_ASSIGN(const JsonValue* list, json.require(key));
    QUENCH_ASSIGN(const std::vector<float> values, readFloats(list));
    if (values.size() != 1 && values.size() != 3) {
      return list->refuse("expected one value, or three for the three channels");
    }
    *field = {values.begin(), values.end()};
  }
  QUENCH_ASSIGN(const JsonValue* color, json.require("color"));
  QUENCH_ASSIGN(image.color, color->enumerator<ops::ColorOrder>());
  QUENCH_ASSIGN(const JsonValue* fit, json.require("resize"));
  QUENCH_ASSIGN(image.fit, fit->enumerator<ops::ImageFit>());
  if (const JsonValue* frame = json.find("frame")) {
    QUENCH_ASSIGN(const auto sides, frame->elements());
    if (sides.size() != 2) {
      return frame->refuse("expected a width and a height");
    }
    QUENCH_ASSIGN(image.frame.emplace().width, sides[0].integer());
    QUENCH_ASSIGN(image.frame->height, sides[1].integer());
    QUENCH_ASSIGN(const JsonValue* frameColor, json.require("frame_color"));
    QUENCH_ASSIGN(image.frameColor, frameColor->enumerator<ops::ColorOrder>());
  }
  return image;
}

Result<std::span<const JsonValue>> membersOf(const JsonValue* section) {
  return section ? section->members() : std::span<const JsonValue>();
}

/// Calls `read(number, entry)` for each entry of a section, whose keys are among the names.
Status forEachEntry(const JsonValue* section, std::span<const std::string> names,
                    llvm::function_ref<Status(size_t, const JsonValue&)> read) {
  std::map<std::string_view, size_t> numbers;
  for (const auto [number, name] : llvm::enumerate(names)) {
    numbers[name] = number;
  }
  QUENCH_ASSIGN(const auto entries, membersOf(section));
  for (const JsonValue& entry : entries) {
    const auto found = numbers.find(entry.key());
    if (found == numbers.end()) {
      return entry.refuse("the model has nothing of this name; the nearest are ",
                          quoteNearest(entry.key(), {names.begin(), names.end()}));
    }
    QUENCH_TRY(read(found->second, entry));
  }
  return {};
}

class SchemeReader {
 public:
  SchemeReader(const JsonValue& root, mlir::func::FuncOp function, Precision precision)
      : root_(root),
        function_(function),
        numbering_(function),
        scheme_{std::vector(numbering_.ops().size(), quantization::LayerScheme{precision}),
                std::vector<quantization::TensorScheme>(numbering_.tensors().size())} {}

  Result<Scheme> read(Reporter& reporter) && {
    QUENCH_TRY(checkGraph());
    const std::vector<std::string> layers = numbering_.opNames();
    const std::vector<std::string> tensors = numbering_.tensorNames();
    QUENCH_TRY(forEachEntry(root_.find("layers"), layers,
                            std::bind_front(&SchemeReader::readLayer, this)));
    QUENCH_TRY(forEachEntry(root_.find("tensors"), tensors,
                            std::bind_front(&SchemeReader::readRanges, this)));
    QUENCH_TRY(forEachEntry(root_.find("channels"), tensors,
                            std::bind_front(&SchemeReader::readMaps, this)));
    // The weights are read through the maps.
    QUENCH_TRY(quantization::checkMaps(function_, scheme_));
    const quantization::SchemeWeights weights(function_, numbering_, scheme_);
    QUENCH_TRY(forEachEntry(root_.find("weights"), layers,
                            std::bind_front(&SchemeReader::readWeights, this, std::cref(weights))));
    if (!stale_.empty()) {
      reporter.warning(
          text("the weights of ", stale_.size(), " of the scheme's layers, '", stale_[0],
               "' first, have changed since they were fitted, so they are rounded to ", "nearest"));
    }
    return std::move(scheme_);
  }

 private:
  /// In another graph, a name such as `gru#linear#2` could stand for another layer.
  Status checkGraph() const {
    if (const JsonValue* graph = root_.find("graph")) {
      QUENCH_ASSIGN(const std::string digest, graph->string());
      QUENCH_REQUIRE(digest == numbering_.digest(), "was saved for a graph with other layers; ",
                     "give the same model, --outputs, --const and shapes as then, or delete the ",
                     "key 'graph' to go by the names alone");
    }
    return {};
  }

  Status readLayer(size_t number, const JsonValue& entry) {
    QUENCH_TRY(entry.checkKeys({"kind", "precision"}));
    QUENCH_ASSIGN(const JsonValue* precision, entry.require("precision"));
    quantization::LayerScheme& layer = scheme_.layers[number];
    const Precision usual = layer.precision;
    QUENCH_ASSIGN(layer.precision, precision->enumerator<Precision>());
    layer.isPinned = layer.precision != usual;
    return {};
  }

  Status readRanges(size_t number, const JsonValue& entry) {
    QUENCH_TRY(entry.checkKeys({"range", "wide_range"}));
    QUENCH_ASSIGN(scheme_.tensors[number].range, readRange(entry.find("range")));
    QUENCH_ASSIGN(scheme_.tensors[number].wideRange, readRange(entry.find("wide_range")));
    return {};
  }

  Status readMaps(size_t number, const JsonValue& entry) {
    QUENCH_TRY(entry.checkKeys({"equalization", "factors", "shifts"}));
    quantization::TensorScheme& tensor = scheme_.tensors[number];
    QUENCH_ASSIGN(tensor.equalization.factors, readFloats(entry.find("equalization")));
    QUENCH_ASSIGN(tensor.smoothing.factors, readFloats(entry.find("factors")));
    QUENCH_ASSIGN(tensor.smoothing.shifts, readFloats(entry.find("shifts")));
    return {};
  }

  Status readWeights(const quantization::SchemeWeights& weights, size_t number,
                     const JsonValue& entry) {
    QUENCH_TRY(entry.checkKeys({"bits", "fingerprint", "fit"}));
    mlir::Operation* op = numbering_.ops()[number];
    if (!quantization::hasFloatWeights(op)) {
      return entry.refuse("this layer has no weights");
    }
    QUENCH_ASSIGN(const JsonValue* bits, entry.require("bits"));
    QUENCH_ASSIGN(const JsonValue* fingerprint, entry.require("fingerprint"));
    QUENCH_ASSIGN(const JsonValue* fit, entry.require("fit"));
    QUENCH_ASSIGN(const int64_t count, bits->integer());
    if (count != 4 && count != 8) {
      return bits->refuse("expected 4 or 8");
    }
    QUENCH_ASSIGN(const std::string expected, fingerprint->string());
    QUENCH_ASSIGN(const std::string encoded, fit->string());
    const quantization::FloatWeights real = weights.mapped(op);
    if (fingerprintOf(real) != expected) {
      stale_.push_back(entry.key());
      return {};
    }
    QUENCH_ASSIGN(scheme_.layers[number].weights,
                  within(decodeFitted(encoded, static_cast<int>(count), real), fit->place()));
    return {};
  }

  const JsonValue& root_;
  mlir::func::FuncOp function_;
  quantization::Numbering numbering_;
  Scheme scheme_;
  std::vector<std::string> stale_;
};

Status checkHeader(const JsonValue& root) {
  QUENCH_REQUIRE(root.find("quench_scheme"),
                 "is not a scheme from --save-scheme; give rules with --rules");
  QUENCH_TRY(root.checkVersion("quench_scheme", "a scheme", kSchemeVersion));
  return root.checkKeys({"quench_scheme", "source_sha256", "graph", "precision", "image",
                         "input_ranges", "layers", "tensors", "channels", "weights"});
}

Status restoreFrom(const JsonValue& root, Checkpoint& checkpoint, Reporter& reporter) {
  if (const JsonValue* source = root.find("source_sha256")) {
    QUENCH_ASSIGN(const std::string hash, source->string());
    if (hash != checkpoint.provenance.sourceSha256) {
      reporter.warning(
          "the scheme was made for another ONNX file, so its ranges may not suit this");
    }
  }
  QUENCH_ASSIGN(const JsonValue* precision, root.require("precision"));
  QUENCH_ASSIGN(checkpoint.precision, precision->enumerator<Precision>());
  if (const JsonValue* image = root.find("image")) {
    QUENCH_ASSIGN(checkpoint.image, readImageOptions(*image));
  }
  QUENCH_ASSIGN(const auto inputs, membersOf(root.find("input_ranges")));
  for (const JsonValue& input : inputs) {
    QUENCH_ASSIGN(const std::optional<Range> range, readRange(&input));
    checkpoint.calibratedRanges.push_back({input.key(), range->low, range->high});
  }
  return {};
}

}  // namespace

Result<SchemeFile> SchemeFile::open(const std::filesystem::path& path) {
  SchemeFile file;
  file.path_ = path.string();
  QUENCH_ASSIGN(file.root_, JsonValue::read(path));
  QUENCH_TRY(within(checkHeader(file.root_), file.path_));
  return file;
}

Status SchemeFile::restore(Checkpoint& checkpoint, Reporter& reporter) const {
  return within(restoreFrom(root_, checkpoint, reporter), path_);
}

Result<Scheme> SchemeFile::read(mlir::func::FuncOp function, Precision precision,
                                Reporter& reporter) const {
  return within(SchemeReader(root_, function, precision).read(reporter), path_);
}

}  // namespace quench::driver
