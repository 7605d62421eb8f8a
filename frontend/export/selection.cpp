// ONNX's ops give only what they select, so that is padded to the size that the IR expects.
#include "frontend/export/writers.h"

namespace quench::frontend::exporting {
namespace {

/// The first two results of the op: `selected` followed by zeros, and its length.
std::vector<TensorId> padAndCount(TensorId selected, const Site& site) {
  Draft& draft = site.draft;
  const ops::Shape full = nn::shapeOf(site.op->getResult(0));
  const TensorId zero = draft.integers({0});
  const TensorId count = draft.add("Shape", {selected}, {{"end", 1}});
  const TensorId missing = draft.add("Sub", {site.sizes.vector(std::span(full).first(1)), count});
  const TensorId pads = draft.add("Concat", {zero, missing}, {{"axis", 0}});
  return {draft.add("Pad", {selected, pads, kAbsent, zero}), draft.add("Squeeze", {count})};
}

}  // namespace

TensorId write(const ops::Measure& op, const Site& site) {
  Draft& draft = site.draft;
  site.sizes.define(op.symbol[0], draft.add("Unsqueeze", {site.input(0), draft.integers({0})}));
  return draft.add("Identity", {site.input(0)});
}

std::vector<TensorId> write(const ops::Find&, const Site& site) {
  Draft& draft = site.draft;
  const TensorId coordinates = draft.add("NonZero", {site.input(0)});
  return padAndCount(draft.add("Squeeze", {coordinates, draft.integers({0})}), site);
}

std::vector<TensorId> write(const ops::Suppress& op, const Site& site) {
  Draft& draft = site.draft;
  std::vector<TensorId> inputs = site.inputs();
  inputs[2] = draft.add("Min", {inputs[2], site.sizes.scalar(op.capacity)});
  require(site.op->getResult(2).use_empty(), "its working memory is read");
  return padAndCount(draft.add("NonMaxSuppression", inputs), site);
}

}  // namespace quench::frontend::exporting
