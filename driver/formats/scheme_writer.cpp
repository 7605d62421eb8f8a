// Each layer and tensor gets one line, so that the file suits an editor, grep and diff.
#include "driver/formats/fitted_weights.h"
#include "driver/formats/scheme_file.h"
#include "quantization/scheme_weights.h"

namespace quench::driver {
namespace {

using quantization::Numbering;
using quantization::Scheme;

/// The members of a JSON object.
class Members {
 public:
  template <class Value>
  Members& add(std::string_view key, const Value& json) {
    members_.push_back(text(quoteJson(key), ": ", json));
    return *this;
  }
  Members& addString(std::string_view key, std::string_view words) {
    return add(key, quoteJson(words));
  }
  Members& addRange(std::string_view key, std::optional<quantization::Range> range) {
    return range ? add(key, std::array{range->low, range->high}) : *this;
  }
  Members& addUnlessEmpty(std::string_view key, const std::vector<float>& values) {
    return values.empty() ? *this : add(key, values);
  }

  bool empty() const { return members_.empty(); }
  std::string inOneLine() const { return text("{", join(members_, ", "), "}"); }
  std::string inLines(std::string_view indent = "  ") const {
    const std::string start = text("\n", indent, "  ");
    return empty() ? "{}" : text("{", start, join(members_, "," + start), "\n", indent, "}");
  }

 private:
  std::vector<std::string> members_;
};

void addLayers(Members& root, const Scheme& scheme, const Numbering& numbering, Precision usual) {
  Members layers;
  for (const auto [op, layer, name] :
       llvm::zip_equal(numbering.ops(), scheme.layers, numbering.opNames())) {
    const nn::IntegerForm form = quantization::possibleForm(op);
    const bool computes = form != nn::IntegerForm::none && form != nn::IntegerForm::unchanged;
    if (computes || layer.precision != usual) {
      layers.add(name, Members()
                           .addString("kind", ops::kindOf(nn::specOf(op)))
                           .addString("precision", toString(layer.precision))
                           .inOneLine());
    }
  }
  root.add("layers", layers.inLines());
}

void addTensors(Members& root, const Scheme& scheme, const Numbering& numbering) {
  Members tensors;
  Members channels;
  for (const auto [tensor, name] : llvm::zip_equal(scheme.tensors, numbering.tensorNames())) {
    Members ranges;
    ranges.addRange("range", tensor.range).addRange("wide_range", tensor.wideRange);
    if (!ranges.empty()) {
      tensors.add(name, ranges.inOneLine());
    }
    Members maps;
    maps.addUnlessEmpty("equalization", tensor.equalization.factors)
        .addUnlessEmpty("factors", tensor.smoothing.factors)
        .addUnlessEmpty("shifts", tensor.smoothing.shifts);
    if (!maps.empty()) {
      channels.add(name, maps.inOneLine());
    }
  }
  root.add("tensors", tensors.inLines()).add("channels", channels.inLines());
}

void addWeights(Members& root, const Scheme& scheme, const Numbering& numbering,
                mlir::func::FuncOp function) {
  const quantization::SchemeWeights weights(function, numbering, scheme);
  Members entries;
  for (const auto [op, layer, name] :
       llvm::zip_equal(numbering.ops(), scheme.layers, numbering.opNames())) {
    if (layer.weights) {
      const quantization::FloatWeights real = weights.mapped(op);
      entries.add(name, Members()
                            .add("bits", layer.weights->bits)
                            .addString("fingerprint", fingerprintOf(real))
                            .addString("fit", encodeFitted(*layer.weights, real))
                            .inOneLine());
    }
  }
  root.add("weights", entries.inLines());
}

}  // namespace

std::string writeScheme(const Scheme& scheme, mlir::func::FuncOp function,
                        const Checkpoint& checkpoint) {
  const Numbering numbering(function);
  Members root;
  root.add("quench_scheme", kSchemeVersion)
      .addString("source_sha256", checkpoint.provenance.sourceSha256)
      .addString("graph", numbering.digest())
      .addString("precision", toString(checkpoint.precision));
  if (const ops::ImageOptions& image = checkpoint.image; image != ops::ImageOptions()) {
    Members members;
    members.add("mean", image.mean)
        .add("std", image.deviation)
        .addString("color", toString(image.color))
        .addString("resize", toString(image.fit));
    if (image.frame) {
      members.add("frame", std::vector{image.frame->width, image.frame->height})
          .addString("frame_color", toString(image.frameColor));
    }
    root.add("image", members.inOneLine());
  }
  Members inputs;
  for (const artifact::CalibratedRange& range : checkpoint.calibratedRanges) {
    inputs.addRange(range.input, {{range.low, range.high}});
  }
  root.add("input_ranges", inputs.inOneLine());
  addLayers(root, scheme, numbering, checkpoint.precision);
  addTensors(root, scheme, numbering);
  addWeights(root, scheme, numbering, function);
  return root.inLines("") + "\n";
}

}  // namespace quench::driver
