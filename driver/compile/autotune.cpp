// Candidates are timed inside the whole model, so that each op finds the caches as it will in use.
// One candidate at a time is tried on all the ops at once, in turns with the best choices so far.
#include "driver/compile/autotune.h"

#include "artifact/reader.h"
#include "artifact/writer.h"
#include "codegen/regions.h"
#include "driver/execution/engine.h"
#include "ops/bounded_groups.h"
#include "runtime/device.h"
#include "runtime/plugins.h"
#include "runtime/processors.h"

namespace quench::driver {
namespace {

using Choices = TuningFile::Choices;

/// An op's time is its least of this many runs.
constexpr int kRuns = 7;
/// A candidate must gain more than such times vary.
constexpr double kLeastGain = 1.04;

/// What sets weights of one type and shape apart for the kernels: their encoding, and the largest
/// groups in which they are bounded.
std::string traitsOf(const ops::Value& weights) {
  if (!weights.constant) {
    return {};
  }
  const ops::WeightLayout& layout = weights.constant->layout;
  std::string traits =
      layout.encoding == ops::WeightEncoding::plain ? "" : text(" encoded ", layout.encoding);
  if (weights.type.element != ops::ElementType::i8) {
    return traits;
  }
  ops::Tensor plain(ops::ElementType::i8, ops::extentsOf(weights.type.shape));
  ops::convertLayout(plain.element(), plain.shape(), layout, weights.constant->bytes, {},
                     plain.mutableView().bytes());
  const std::span<const int8_t> all = plain.as<int8_t>();
  const size_t channels = plain.shape().back();
  int largest = 0;
  for (const int size : ops::kGroupSizes) {
    for (size_t at = 0; at < all.size(); at += channels) {
      if (!ops::isBounded(all.subspan(at, channels), size)) {
        return largest == 0 ? traits : text(traits, " bounded ", largest);
      }
    }
    largest = size;
  }
  return text(traits, " bounded ", largest);
}

/// All that an op's speed depends on. Empty for an op that takes no hints. Users keep these keys in
/// their files, so a key tells only of the op, and never of what today's kernels make of it.
std::string keyOf(const runtime::Model& model, size_t index) {
  const ops::Graph& graph = model.program().graph;
  const ops::Node& node = graph.nodes[index];
  const std::string_view kernel = model.kernelName(index);
  if (!ops::hasWeights(node.op) || kernel.ends_with("depthwise") || kernel == "reference") {
    return {};
  }
  std::string key = text(ops::nameOf(node.op), ' ', graph.typeOf(node.inputs[0]), " by ",
                         graph.typeOf(node.inputs[1]), " to ", graph.typeOf(node.outputs[0]));
  const auto* conv = std::get_if<ops::Conv>(&node.op);
  const auto* transposed = std::get_if<ops::ConvTranspose>(&node.op);
  if (conv || transposed) {
    const ops::Window& window = conv ? conv->window : transposed->window;
    key += text(" strides ", window.strides, " dilations ", window.dilations);
  }
  return text(key, node.fixedOrder ? " fixed-order" : "", traitsOf(graph.values[node.inputs[1]]));
}

/// The model under some choices, with the least time that each op has taken.
class Trial : public runtime::Observer {
 public:
  Status prepare(artifact::Program program) {
    QUENCH_ASSIGN(model_, runtime::Model::createPortable(std::move(program)));
    QUENCH_ASSIGN(session_, runtime::Session::create(model_, {.fuse = false}));
    return {};
  }

  Status run(std::span<const ops::Tensor> inputs, std::span<ops::Tensor> outputs) {
    QUENCH_TRY(runSession(*session_, inputs, outputs, this));
    return {};
  }

  void stepDone(const runtime::Step& step) override {
    int64_t& least = times_.try_emplace(step.firstNode, step.nanoseconds).first->second;
    least = std::min(least, step.nanoseconds);
  }

  const runtime::Model& model() const { return *model_; }
  /// Zero for an op that has not run.
  int64_t timeOf(size_t node) const { return times_.contains(node) ? times_.at(node) : 0; }

 private:
  std::shared_ptr<const runtime::Model> model_;
  std::unique_ptr<runtime::Session> session_;
  std::map<size_t, int64_t> times_;
};

class Tuner {
 public:
  explicit Tuner(const runtime::Model& model)
      : program_(model.program()), processor_(runtime::processorName(model.instructionSet())) {
    const std::vector<bool> isOnDevice = codegen::findOpsOnDevices(program_);
    for (size_t node = 0; node < program_.graph.nodes.size(); ++node) {
      if (std::string key = keyOf(model, node); !key.empty() && !isOnDevice[node]) {
        nodes_[std::move(key)].push_back(node);
      }
    }
  }

  const std::string& processor() const { return processor_; }

  /// The ops that `known` lacks, each left to the cost model.
  Choices missingFrom(const Choices& known) const {
    Choices missing;
    for (const auto& [key, nodes] : nodes_) {
      if (!known.contains(key)) {
        missing[key] = {};
      }
    }
    return missing;
  }

  artifact::Program programWith(const Choices& choices) const {
    artifact::Program program = program_;
    program.tuning = {processor_};
    for (const auto& [key, nodes] : nodes_) {
      const auto found = choices.find(key);
      if (found != choices.end() && found->second != ops::KernelHint()) {
        for (const uint32_t node : nodes) {
          program.tuning.hints[node] = found->second;
        }
      }
    }
    return program;
  }

  /// Takes `value` for a field of each hint in `best` where that is faster.
  template <class Field>
  Status tryOut(Field ops::KernelHint::* field, Field value, Choices& best) const {
    Choices changed = best;
    for (auto& [key, hint] : changed) {
      hint.*field = value;
    }
    Trial trials[2];
    QUENCH_TRY(trials[0].prepare(programWith(best)));
    QUENCH_TRY(trials[1].prepare(programWith(changed)));
    // An algorithm that leaves the kernel as it was has been refused, or is in use already.
    std::erase_if(changed, [&](const auto& choice) {
      const uint32_t node = nodes_.at(choice.first).front();
      return std::is_same_v<Field, ops::Algorithm> &&
             trials[0].model().kernelName(node) == trials[1].model().kernelName(node);
    });
    const std::vector<ops::Tensor> inputs = allocate(program_.graph, program_.graph.inputs);
    std::vector<ops::Tensor> outputs = allocate(program_.graph, program_.graph.outputs);
    for (int turn = 0; !changed.empty() && turn < 2 * kRuns; ++turn) {
      QUENCH_TRY(within(trials[turn % 2].run(inputs, outputs), "on inputs of zeros"));
    }
    for (const auto& [key, hint] : changed) {
      if (timeOf(trials[1], key) * kLeastGain < timeOf(trials[0], key)) {
        best[key] = hint;
      }
    }
    return {};
  }

 private:
  double timeOf(const Trial& trial, const std::string& key) const {
    int64_t total = 0;
    for (const uint32_t node : nodes_.at(key)) {
      total += trial.timeOf(node);
    }
    return static_cast<double>(total);
  }

  const artifact::Program& program_;
  std::string processor_;
  /// The ops that take hints, by key.
  std::map<std::string, std::vector<uint32_t>> nodes_;
};

/// Chunks come second, since they depend on the algorithm.
Status improve(const Tuner& tuner, Choices& choices, Reporter& reporter) {
  const size_t algorithms = enumNames(ops::Algorithm{}).size() - 1;
  const size_t total = algorithms + enumNames(ops::Chunks{}).size() - 1;
  for (size_t done = 1; !choices.empty() && done <= total; ++done) {
    QUENCH_TRY(
        done <= algorithms
            ? tuner.tryOut(&ops::KernelHint::algorithm, ops::Algorithm(done), choices)
            : tuner.tryOut(&ops::KernelHint::chunks, ops::Chunks(done - algorithms), choices));
    reporter.progress("Tuning", done, total);
  }
  return {};
}

}  // namespace

Result<TuningFile> openTuning(const CompileOptions& options) {
  std::error_code ignored;
  if (!options.tuning || (options.autotunes && !exists(*options.tuning, ignored))) {
    return TuningFile();
  }
  return TuningFile::read(*options.tuning);
}

Result<std::string> tune(const std::string& artifact, TuningFile file,
                         const CompileOptions& options, Reporter& reporter) {
  QUENCH_ASSIGN(artifact::Program program, artifact::read(std::as_bytes(std::span(artifact))));
  QUENCH_ASSIGN(const auto model, runtime::Model::createPortable(std::move(program)));
  const Tuner tuner(*model);
  Choices& known = file.processors[tuner.processor()];
  Choices missing = tuner.missingFrom(known);
  if (options.autotunes) {
    QUENCH_TRY(within(improve(tuner, missing, reporter), "--autotune"));
    reporter.note(
        text("timed the kernels for ", missing.size(), " new shapes on ", tuner.processor()));
    known.merge(missing);
    if (options.tuning) {
      QUENCH_TRY(file.write(*options.tuning));
    }
  } else if (!missing.empty()) {
    reporter.warning(text(options.tuning->string(), " lacks ", missing.size(),
                          " of this model's shapes for ", tuner.processor(),
                          "; add --autotune to time them"));
  }
  return artifact::write(tuner.programWith(known));
}

Result<std::string> tuneRegions(const std::string& artifact, Reporter& reporter) {
  QUENCH_ASSIGN(artifact::Program program, artifact::read(std::as_bytes(std::span(artifact))));
  std::vector<std::string> blobs(program.regions.size());
  for (const auto& [index, target] : llvm::enumerate(program.targets)) {
    QUENCH_ASSIGN(const quench_plugin* plugin, runtime::loadPlugin(target.name));
    if (!plugin->tuning) {
      reporter.note(
          text(target.name, " does not tune, so --autotune leaves its regions as they are"));
      continue;
    }
    QUENCH_ASSIGN(const auto device, within(runtime::Device::open(target, 0), "--autotune"));
    size_t faster = 0;
    for (auto [number, region, blob] : llvm::enumerate(program.regions, blobs)) {
      if (region.target != index) {
        continue;
      }
      QUENCH_ASSIGN(blob, within(device->tune(region.blob), "--autotune"));
      if (!blob.empty()) {
        region.blob = std::as_bytes(std::span(blob));
        ++faster;
      }
      reporter.progress("Tuning regions", number + 1, blobs.size());
    }
    reporter.note(text(target.name, " found faster programs for ", faster, " of its regions"));
  }
  return artifact::write(program);
}

}  // namespace quench::driver
