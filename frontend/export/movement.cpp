#include "frontend/export/writers.h"

namespace quench::frontend::exporting {

TensorId write(const ops::Slice& op, const Site& site) {
  const ops::Shape input = site.inputShape();
  ops::Shape starts;
  ops::Shape ends;
  std::vector<int64_t> axes;
  std::vector<int64_t> steps;
  for (const auto& [axis, step] : llvm::enumerate(op.steps)) {
    if (step == 1 && op.shape[axis] == input[axis]) {
      continue;
    }
    // Going backwards, the end may lie before the first element. Only counted from the axis's end
    // does it mean that to ONNX.
    const ops::Dim end = op.starts[axis] + op.shape[axis] * step;
    starts.push_back(op.starts[axis]);
    ends.push_back(step > 0 ? end : end - input[axis]);
    axes.push_back(static_cast<int64_t>(axis));
    steps.push_back(step);
  }
  return site.draft.add("Slice", {site.input(0), site.sizes.vector(starts), site.sizes.vector(ends),
                                  site.draft.integers(axes), site.draft.integers(steps)});
}

TensorId write(const ops::Concat& op, const Site& site) {
  return site.draft.add("Concat", site.inputs(), {{"axis", op.axis}});
}

TensorId write(const ops::Pad& op, const Site& site) {
  std::vector<ops::Dim> pads(op.before.begin(), op.before.end());
  llvm::append_range(pads, op.after);
  return site.draft.add("Pad", {site.input(0), site.sizes.vector(pads), site.input(1)},
                        {{"mode", text(op.mode)}});
}

TensorId write(const ops::Broadcast& op, const Site& site) {
  return site.draft.add("Expand", {site.input(0), site.sizes.vector(op.shape)});
}

TensorId write(const ops::Gather& op, const Site& site) {
  return site.draft.add("Gather", site.inputs(), {{"axis", op.axis}});
}

TensorId write(const ops::Scatter& op, const Site& site) {
  Draft& draft = site.draft;
  const TensorId indices = writeCast(draft, site.input(1), ops::ElementType::i64);
  return draft.add(
      "ScatterND",
      {site.input(0), draft.add("Unsqueeze", {indices, draft.integers({1})}), site.input(2)},
      {{"reduction", op.kind == ops::ScatterKind::replace ? "none" : text(op.kind)}});
}

TensorId write(const ops::Iota& op, const Site& site) {
  return site.draft.add("Range", {site.sizes.scalar(op.range[0]), site.sizes.scalar(op.range[1]),
                                  site.sizes.scalar(1)});
}

}  // namespace quench::frontend::exporting
