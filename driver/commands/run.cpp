#include "driver/commands/run.h"

#include "data/files.h"
#include "data/npz.h"
#include "driver/commands/tensor_dump.h"
#include "driver/compile/pipeline.h"
#include "driver/execution/input_ranges.h"
#include "driver/execution/samples.h"
#include "driver/execution/stream.h"
#include "driver/split/chain.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;

/// Gathers the outputs of one file's samples. They are stacked as that file's inputs were.
class ResultFile {
 public:
  Status add(const ops::Graph& graph, std::vector<ops::Tensor> outputs, bool stacked,
             bool asBatch) {
    columns_.resize(outputs.size());
    for (size_t index = 0; index < outputs.size(); ++index) {
      Column& column = columns_[index];
      ops::Extents row = outputs[index].shape();
      if (stacked && !(asBatch && !row.empty() && row[0] == 1)) {
        QUENCH_REQUIRE(row.size() < ops::kMaxRank, "output '", graph.outputs[index].name,
                       "' has too many axes to stack");
        row.insert(0, 1);
      }
      const bool first = column.rows++ == 0;
      QUENCH_REQUIRE(
          first || row == column.row, "output '", graph.outputs[index].name,
          "' changes shape between samples, so it cannot be stacked; use a folder of samples");
      column.row = row;
      const std::span<const std::byte> bytes = outputs[index].view().bytes();
      column.bytes.insert(column.bytes.end(), bytes.begin(), bytes.end());
    }
    return {};
  }

  /// Leaves this empty, for the next file.
  Status write(const ops::Graph& graph, const fs::path& path) {
    std::vector<ops::NamedTensor> arrays;
    for (Column& column : std::exchange(columns_, {})) {
      const ops::Port& port = graph.outputs[arrays.size()];
      if (column.rows > 1) {
        column.row[0] = column.rows;
      }
      arrays.push_back({port.name, ops::Tensor(ops::TensorView{graph.typeOf(port.value).element,
                                                               column.row, column.bytes.data()})});
    }
    return data::writeNpz(path, arrays);
  }

 private:
  struct Column {
    ops::Extents row;
    int64_t rows = 0;
    std::vector<std::byte> bytes;
  };

  std::vector<Column> columns_;
};

bool isIr(const RunRequest& request) { return request.model.extension() == ".mlir"; }

fs::path resultPathOf(const RunRequest& request, const data::DataSet& samples, size_t index) {
  return samples.isFolder() ? request.result / samples.relativePath(index).replace_extension(".npz")
                            : request.result;
}

/// Refuses, before any work, results that would overwrite each other or the data.
Status checkResultPaths(const RunRequest& request, std::span<const fs::path> modelFiles,
                        const data::DataSet& samples) {
  std::map<fs::path, fs::path> sources;
  for (size_t index = 0; index < samples.size(); ++index) {
    const fs::path source =
        samples.isFolder() ? request.data / samples.relativePath(index) : request.data;
    const fs::path result = resultPathOf(request, samples, index);
    const fs::path& first = sources.try_emplace(result, source).first->second;
    QUENCH_REQUIRE(first == source, first.string(), " and ", source.string(), " would both give ",
                   result.string(), "; rename one");
    std::error_code missing;
    for (const fs::path& input : llvm::concat<const fs::path>(std::span(&source, 1), modelFiles)) {
      QUENCH_REQUIRE(!fs::equivalent(input, result, missing), result.string(),
                     ": the result would overwrite this input; choose another -o");
    }
  }
  return samples.isFolder() ? Status() : data::checkWritable(request.result);
}

void warnIfMisnamed(const fs::path& result, const data::DataSet& samples, Reporter& reporter) {
  const bool isNamedNpz = data::lowerCase(result.extension().string()) == ".npz";
  if (samples.isFolder() && isNamedNpz) {
    reporter.warning(text(result.string(), " will be a folder, with a .npz for each file of data"));
  } else if (!samples.isFolder() && !isNamedNpz && result.has_extension()) {
    reporter.warning(text(result.string(), " will be a .npz, with an array for each output"));
  }
}

Result<size_t> runSamples(const RunRequest& request, std::span<const fs::path> modelFiles,
                          Engine& engine, Reporter& reporter) {
  const ops::Graph& graph = engine.graph();
  QUENCH_ASSIGN(
      const data::DataSet samples,
      openSamples(request.data, graph, engine.program().image, reporter, engine.program().states));
  QUENCH_REQUIRE(
      !samples.holdsImages() || !isIr(request), request.model.string(),
      ": IR does not say how to preprocess an image; give arrays, such as the input that ",
      "--dump-dir keeps when the artifact runs");
  QUENCH_TRY(checkResultPaths(request, modelFiles, samples));
  warnIfMisnamed(request.result, samples, reporter);
  InputRanges ranges(graph);
  ResultFile file;
  Stream stream(engine, samples);
  const auto runOne = [&](size_t index, const data::Sample& sample) -> Status {
    QUENCH_TRY(within(checkRowsAreSamples(graph, sample), samples.relativePath(index).string()));
    std::optional<TensorDump> dump;
    if (request.dumpFolder) {
      dump.emplace(graph,
                   samples.size() == 1 ? *request.dumpFolder : *request.dumpFolder / text(index));
    }
    QUENCH_ASSIGN(auto outputs, stream.run(sample, dump ? dump->observer() : nullptr));
    ranges.add(stream.inputs());
    QUENCH_TRY(dump ? dump->finish() : Status());
    QUENCH_TRY(file.add(graph, std::move(outputs), samples.stackIndex(index).has_value(),
                        sample.isRowOfBatch));
    if (index + 1 < samples.size() && samples.stackIndex(index + 1).value_or(0) > 0) {
      return {};
    }
    const fs::path path = resultPathOf(request, samples, index);
    QUENCH_TRY(samples.isFolder() ? data::createFolder(path.parent_path()) : Status());
    return file.write(graph, path);
  };
  QUENCH_TRY(forEachSample(samples, "Running", reporter, runOne));
  ranges.warnIfUnlike(engine.program().calibratedRanges, reporter);
  return samples.size();
}

}  // namespace

Result<size_t> runToFiles(const RunRequest& request, Reporter& reporter) {
  const EngineKind kind =
      request.engine.value_or(isIr(request) ? EngineKind::simulator : EngineKind::runtime);
  const EngineOptions options{
      .kind = kind, .threads = request.threads.value_or(1), .deployment = request.deployment};
  if (isSplitFile(request.model)) {
    QUENCH_ASSIGN(const auto split, SplitModel::open(request.model));
    QUENCH_ASSIGN(const auto chain, Chain::create(split, options, request.oneAtATime));
    return runSamples(request, split->paths(), *chain, reporter);
  }
  QUENCH_TRY(refuseUnlessSplit(request.oneAtATime, "--one-at-a-time"));
  std::unique_ptr<Pipeline> pipeline;
  std::shared_ptr<const runtime::Model> model;
  if (isIr(request)) {
    QUENCH_TRY(runtime::chooseDevices({}, request.deployment.devices));
    QUENCH_ASSIGN(pipeline, Pipeline::fromMlir(request.model));
    QUENCH_ASSIGN(
        const Snapshot snapshot,
        within(takeSnapshot(pipeline->function(), /*fixedOrder=*/false), request.model.string()));
    model = snapshot.model;
  } else {
    QUENCH_ASSIGN(model, loadArtifact(request.model, modelOptionsOf(options)));
  }
  QUENCH_ASSIGN(const auto engine, Engine::create(model, options));
  return runSamples(request, {&request.model, 1}, *engine, reporter);
}

}  // namespace quench::driver
