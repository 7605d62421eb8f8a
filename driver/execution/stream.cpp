#include "driver/execution/stream.h"

#include "driver/execution/rounding.h"

namespace quench::driver {

Status Stream::feed(const data::Sample& sample) {
  inputs_ = asInputsOf(engine_.graph(), sample.inputs);
  if (!sample.continuesStream || outputs_.empty()) {
    return {};
  }
  const std::vector<ops::Port>& ports = engine_.graph().outputs;
  for (size_t input = 0; input < specs_.size(); ++input) {
    if (const std::optional<std::string>& source = specs_[input].stateFrom) {
      const auto port = std::ranges::find(ports, *source, &ops::Port::name);
      QUENCH_REQUIRE(port != ports.end(), "the model lacks the state output '", *source, "'");
      inputs_[input] = outputs_[port - ports.begin()];
    }
  }
  return {};
}

Result<std::vector<ops::Tensor>> Stream::run(const data::Sample& sample,
                                             const TensorObserver& observer) {
  QUENCH_TRY(feed(sample));
  QUENCH_ASSIGN(auto outputs, within(engine_.run(inputs_, observer), sample.source));
  if (std::ranges::any_of(specs_, &data::InputSpec::isState)) {
    outputs_ = outputs;
  }
  return outputs;
}

void suggestStates(const ops::Graph& graph, Reporter& reporter) {
  // Exporters put the frame and its result first, and the state after them in one order.
  std::vector<std::string> flags;
  size_t output = graph.outputs.size();
  for (size_t input = graph.inputs.size(); input > 1 && output > 1; --input) {
    const ops::Port& to = graph.inputs[input - 1];
    const ops::Port& from = graph.outputs[output - 1];
    if (graph.typeOf(from.value) == graph.typeOf(to.value)) {
      flags.insert(flags.begin(), text("--state ", from.name, "=", to.name));
      --output;
    }
  }
  if (!flags.empty()) {
    reporter.note(text("if the model keeps state between samples, add ", join(flags, " ")));
  }
}

}  // namespace quench::driver
