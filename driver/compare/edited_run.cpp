#include "driver/compare/edited_run.h"

#include "driver/execution/engine.h"

namespace quench::driver {
namespace {

class Editing : public runtime::Observer {
 public:
  Editing(const ops::Graph& graph, const TensorEditor& editor) : graph_(graph), editor_(editor) {}

  void stepDone(const runtime::Step& step) override {
    const ops::ValueId id = graph_.nodes[step.firstNode].outputs[0];
    const std::optional<ops::Tensor> edited = editor_(id, step.result(0));
    if (!edited || edited->size() == 0) {
      return;
    }
    // A result lies in the session's arena or in our own tensors, none of which is constant.
    const runtime::Step::Location& location = step.locations[0];
    auto* row = const_cast<std::byte*>(location.first.data);
    const int64_t width = ops::byteWidth(edited->element());
    const int64_t rowBytes = width * (edited->shape().empty() ? 1 : edited->shape().back());
    for (auto rest = edited->view().bytes(); !rest.empty(); rest = rest.subspan(rowBytes)) {
      std::ranges::copy(rest.first(rowBytes), row);
      row += location.pitch * width;
    }
  }

 private:
  const ops::Graph& graph_;
  const TensorEditor& editor_;
};

}  // namespace

Result<std::vector<ops::Tensor>> runEdited(
    runtime::Session& session,
    std::vector<ops::Tensor> inputs,  // NOLINT(performance-unnecessary-value-param):
                                      // see the header.
    const TensorEditor& editor) {
  const ops::Graph& graph = session.model().program().graph;
  std::vector<ops::Tensor> largest = allocate(graph, graph.outputs);
  Editing editing(graph, editor);
  return runSession(session, inputs, largest, &editing);
}

}  // namespace quench::driver
