#include "runtime/band_task.h"

#include <cstring>

namespace quench::runtime {
namespace {

using artifact::RowPlan;
using kernels::kCacheLine;

/// In place of the top row of a window that holds nothing yet.
constexpr int64_t kEmpty = -1;

}  // namespace

BandTask::BandTask(const ops::Graph& graph, RowPlan plan,
                   std::vector<std::unique_ptr<kernels::Task>> tasks)
    : plan_(std::move(plan)) {
  std::vector<ops::ValueId> values;
  for (const RowPlan::Layer& planned : plan_.layers()) {
    const size_t firstOperand = values.size();
    for (const ops::Node& node : std::span(graph.nodes).subspan(planned.first, planned.count)) {
      values.insert(values.end(), node.inputs.begin(), node.inputs.end());
      values.push_back(node.outputs[0]);
    }
    layers_.push_back(
        {std::move(tasks[layers_.size()]), firstOperand, values.size() - firstOperand});
  }
  operandCount_ = values.size();
  for (size_t index = 0; index < layers_.size(); ++index) {
    for (const ops::ValueId result : plan_.layers()[index].results) {
      Window& window = layers_[index].windows.emplace_back();
      window.rowBytes = artifact::imageRowBytes(graph.typeOf(result));
      for (size_t operand = 0; operand < values.size(); ++operand) {
        if (values[operand] == result) {
          window.operands.push_back(operand);
        }
      }
    }
  }
}

template <class Visitor>
void BandTask::forEachImage(int part, const Visitor& visit) const {
  const RowPlan::Layer& last = plan_.layers().back();
  const int64_t units = ceilDiv(last.height, last.unit);
  const int64_t begin = images_ * units * part / parts_;
  const int64_t end = images_ * units * (part + 1) / parts_;
  for (int64_t image = begin / units; image * units < end; ++image) {
    visit(image, std::max<int64_t>(begin - image * units, 0) * last.unit,
          std::min((end - image * units) * last.unit, last.height));
  }
}

kernels::Demand BandTask::bind(kernels::Operands operands, const kernels::Team& team) {
  images_ = operands.back().shape[0];
  // Together the layers repay at least as many threads as they would one by one.
  int64_t parts = 1;
  int64_t layerBytes = 0;
  for (const Layer& layer : layers_) {
    const kernels::Operands own = operands.subspan(layer.firstOperand, layer.operandCount);
    parts += team.threads > 1 ? layer.task->bind(own, team).parts - 1 : 0;
    layerBytes = std::max(layerBytes, layer.task->bind(own, {}).scratchBytes);
  }
  const RowPlan::Layer& last = plan_.layers().back();
  parts_ = std::min<int64_t>({parts, team.threads, images_ * ceilDiv(last.height, last.unit)});
  measureWindows();
  int64_t offset = roundUp(
      operandCount_ * sizeof(std::byte*) + 2 * layers_.size() * sizeof(int64_t), kCacheLine);
  for (Layer& layer : layers_) {
    for (Window& window : layer.windows) {
      window.offset = offset;
      offset += roundUp(layer.capacity * window.rowBytes, kCacheLine);
    }
  }
  sharedScratch_ = offset;
  return {parts_, sharedScratch_ + layerBytes};
}

void BandTask::measureWindows() {
  std::vector<int64_t> done(layers_.size());
  for (Layer& layer : layers_) {
    layer.capacity = 0;
  }
  for (int part = 0; part < parts_; ++part) {
    forEachImage(part, [&](int64_t, int64_t begin, int64_t end) {
      plan_.walk(begin, end, done.data(), [&](const RowPlan::Turn& turn) {
        int64_t& capacity = layers_[turn.layer].capacity;
        capacity = std::max(capacity, turn.end - turn.top);
      });
    });
  }
}

void BandTask::slide(const RowPlan::Turn& turn, int64_t image, int64_t oldTop, std::byte* scratch,
                     std::byte** addresses) const {
  const int64_t rowsAbove = image * plan_.layers()[turn.layer].height + turn.top;
  for (const Window& window : layers_[turn.layer].windows) {
    std::byte* start = scratch + window.offset;
    if (turn.begin > turn.top) {
      std::memmove(start, start + (turn.top - oldTop) * window.rowBytes,
                   (turn.begin - turn.top) * window.rowBytes);
    }
    // Where the whole tensor would start.
    for (const size_t operand : window.operands) {
      addresses[operand] = start - rowsAbove * window.rowBytes;
    }
  }
}

Status BandTask::run(const kernels::Call& call) const {
  auto* done = reinterpret_cast<int64_t*>(call.scratch);
  int64_t* tops = done + layers_.size();
  auto* addresses = reinterpret_cast<std::byte**>(tops + layers_.size());
  std::copy_n(call.data, operandCount_, addresses);
  forEachImage(call.part, [&](int64_t image, int64_t begin, int64_t end) {
    std::fill_n(tops, layers_.size(), kEmpty);
    plan_.walk(begin, end, done, [&](const RowPlan::Turn& turn) {
      const Layer& layer = layers_[turn.layer];
      int64_t& top = tops[turn.layer];
      if (top == kEmpty || turn.end - top > layer.capacity) {
        slide(turn, image, std::exchange(top, turn.top), call.scratch, addresses);
      }
      const int64_t rowsAbove = image * plan_.layers()[turn.layer].height;
      layer.task->produce({addresses + layer.firstOperand, 0, call.scratch + sharedScratch_},
                          {rowsAbove + turn.begin, rowsAbove + turn.end});
    });
  });
  return {};
}

}  // namespace quench::runtime
