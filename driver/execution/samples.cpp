#include "driver/execution/samples.h"

#include "llvm/ADT/StringRef.h"

namespace quench::driver {
namespace {

void warnIfFramesAreOutOfOrder(const data::DataSet& samples, Reporter& reporter) {
  for (size_t index = 1; index < samples.size(); ++index) {
    if (!samples.continuesStream(index)) {
      continue;
    }
    const std::string earlier = samples.relativePath(index - 1).string();
    const std::string later = samples.relativePath(index).string();
    if (llvm::StringRef(earlier).compare_numeric(later) > 0) {
      reporter.warning(
          text("the frame ", earlier, " comes before ", later,
               ", because files are taken in bytewise order; pad the numbers with zeros"));
      return;
    }
  }
}

}  // namespace

void markStates(std::span<data::InputSpec> specs, std::span<const artifact::StatePair> states) {
  for (data::InputSpec& spec : specs) {
    const auto pair = std::ranges::find(states, spec.name, &artifact::StatePair::input);
    if (pair != states.end()) {
      spec.stateFrom = pair->output;
    }
  }
}

std::vector<data::InputSpec> inputSpecsOf(const ops::Graph& graph,
                                          std::span<const artifact::StatePair> states) {
  std::vector<data::InputSpec> specs;
  specs.reserve(graph.inputs.size());
  for (const ops::Port& input : graph.inputs) {
    specs.push_back(data::specOf(input.name, graph.typeOf(input.value)));
    specs.back().quantization = graph.values[input.value].quantization;
  }
  markStates(specs, states);
  return specs;
}

Result<data::DataSet> openSamples(const std::filesystem::path& path, const ops::Graph& graph,
                                  const ops::ImageOptions& image, Reporter& reporter,
                                  std::span<const artifact::StatePair> states) {
  QUENCH_ASSIGN(data::DataSet samples,
                data::DataSet::open(path, inputSpecsOf(graph, states), image));
  warnIfFramesAreOutOfOrder(samples, reporter);
  for (const std::string& note : samples.notes()) {
    reporter.note(note);
  }
  if (!samples.holdsImages() && !image.frame && image != ops::ImageOptions()) {
    reporter.note(text(path.string(), " holds arrays, which are used as they are; --mean, --std, ",
                       "--color and --resize apply only to images"));
  }
  return samples;
}

std::string flagsOf(const ops::ImageOptions& image) {
  return text("--mean ", join(image.mean, ","), " --std ", join(image.deviation, ","), " --color ",
              image.color, " --resize ", image.fit,
              image.frame ? text(" --frame ", image.frame->width, 'x', image.frame->height,
                                 " --frame-color ", image.frameColor)
                          : "");
}

Status checkRowsAreSamples(const ops::Graph& graph, const data::Sample& sample) {
  for (const ops::Port& input : sample.isRowOfBatch ? graph.inputs : std::span<const ops::Port>()) {
    const ops::Shape& shape = graph.typeOf(input.value).shape;
    QUENCH_REQUIRE(shape.empty() || shape[0].isConstant(), "dimension 0 of input '", input.name,
                   "' must be in ", shape[0].bounds().low, "..", shape[0].bounds().high,
                   "; to run several samples, stack them on an axis of their own");
  }
  return {};
}

Status warnIfRowsAreSamples(const ops::Graph& graph, const data::DataSet& samples,
                            Reporter& reporter) {
  const auto isStatic = [&](const ops::Port& input) {
    return ops::isStatic(graph.typeOf(input.value).shape);
  };
  if (std::ranges::all_of(graph.inputs, isStatic)) {
    return {};
  }
  for (size_t index = 0; index < samples.size(); ++index) {
    if (samples.stackIndex(index) != 0) {
      continue;
    }
    QUENCH_ASSIGN(const data::Sample sample, samples.load(index));
    if (const Status rows = checkRowsAreSamples(graph, sample); !rows.ok()) {
      reporter.warning(text(samples.relativePath(index).string(),
                            ": each row is taken as a sample, because ", rows.error().message()));
      break;
    }
  }
  return {};
}

Status forEachSample(const data::DataSet& samples, std::string_view task, Reporter& reporter,
                     const std::function<Status(size_t, const data::Sample&)>& visit,
                     size_t limit) {
  const size_t count = std::min(samples.size(), limit);
  for (size_t done = 0; done < count; ++done) {
    const size_t index = samples.isStreaming() ? done : done * samples.size() / count;
    QUENCH_ASSIGN(const data::Sample sample, samples.load(index));
    QUENCH_TRY(visit(index, sample));
    reporter.progress(task, done + 1, count);
  }
  return {};
}

}  // namespace quench::driver
