#include "artifact/state.h"

namespace quench::artifact {
namespace {

Result<ops::TensorType> typeOfPort(const ops::Graph& graph, std::span<const ops::Port> ports,
                                   std::string_view role, const std::string& name) {
  std::string names;
  for (const ops::Port& port : ports) {
    if (port.name == name) {
      return graph.typeOf(port.value);
    }
    names += text(names.empty() ? "'" : ", '", port.name, "'");
  }
  return fail("there is no ", role, " '", name, "'; the model has ",
              names.empty() ? "none" : names);
}

/// A cache that grows has other sizes on the way out, so each run checks the actual ones.
bool overlap(const ops::Dim& left, const ops::Dim& right) {
  return left.bounds().low <= right.bounds().high && right.bounds().low <= left.bounds().high;
}

Status validatePair(const ops::Graph& graph, const StatePair& pair) {
  QUENCH_ASSIGN(const ops::TensorType from,
                typeOfPort(graph, graph.outputs, "output", pair.output));
  QUENCH_ASSIGN(const ops::TensorType to, typeOfPort(graph, graph.inputs, "input", pair.input));
  QUENCH_REQUIRE(from.element == to.element && std::ranges::equal(from.shape, to.shape, overlap),
                 "the output is ", from, ", but the input is ", to);
  return {};
}

}  // namespace

std::string toString(const StatePair& pair) { return text(pair.output, '=', pair.input); }

Status validateStates(const ops::Graph& graph, std::span<const StatePair> states) {
  for (const StatePair& pair : states) {
    QUENCH_TRY(within(validatePair(graph, pair), "--state ", pair));
    QUENCH_REQUIRE(std::ranges::count(states, pair.input, &StatePair::input) == 1, "--state ", pair,
                   ": the input is given twice");
  }
  return {};
}

}  // namespace quench::artifact
