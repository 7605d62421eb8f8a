#include "driver/split/split.h"

#include <set>

#include "codegen/codegen.h"
#include "data/file_set.h"
#include "data/files.h"
#include "driver/compile/autotune.h"
#include "driver/split/choice.h"
#include "driver/split/json.h"
#include "driver/split/part_maker.h"
#include "driver/text/formatting.h"
#include "driver/text/spelling.h"

namespace quench::driver {
namespace {

namespace fs = std::filesystem;
using transforms::Cuts;

/// Turns each way of choosing into the positions of the cuts.
class Chooser {
 public:
  using Positions = Result<std::vector<size_t>>;

  Chooser(const Cuts& cuts, const PartMaker& maker, Reporter& reporter)
      : cuts_(cuts), maker_(maker), reporter_(reporter) {
    for (const size_t cut : cuts.offered()) {
      candidates_.push_back({cut, cuts.crossingBytes(cut), cuts.isInteger(cut)});
    }
  }

  Positions operator()(const AllCuts&) const { return cuts_.offered(); }

  Positions operator()(const BalancedParts& parts) const {
    QUENCH_REQUIRE(parts.count >= 1 && parts.count - 1 <= candidates_.size(), "--parts ",
                   parts.count, ": the model has cuts for at most ", candidates_.size() + 1,
                   candidates_.empty() ? " part" : " parts", "; --list shows them");
    return balance(candidates_, workBefore(cuts_.graph()), parts.count);
  }

  Positions operator()(const MemoryLimit& limit) const {
    constexpr std::string_view kTask = "Trying parts";
    const auto probe = [&](size_t begin, size_t end) -> Result<PartMemory> {
      reporter_.progress(kTask, begin, cuts_.opCount());
      QUENCH_ASSIGN(const PartRecord part, maker_.tryOut(begin, end));
      PartMemory memory{part.memoryBytes};
      for (const ops::Value& output : part.outputs) {
        memory.outputs += output.type.byteSize();
      }
      return memory;
    };
    Positions positions = fitMemory(candidates_, cuts_.opCount(), limit.bytes, probe);
    reporter_.progress(kTask, cuts_.opCount(), cuts_.opCount());
    return positions;
  }

  Positions operator()(const CutsAt& at) const {
    std::map<size_t, std::string> chosen;
    for (const std::string& list : at.names) {
      llvm::SmallVector<llvm::StringRef> names;
      // A name may hold a comma itself.
      llvm::StringRef(list).split(names, ',', /*MaxSplit=*/cuts_.find(list) ? 0 : -1);
      for (const llvm::StringRef name : names) {
        QUENCH_ASSIGN(const size_t cut, within(locate(name.str()), "--at '", name.str(), "'"));
        const auto [entry, isNew] = chosen.try_emplace(cut, name);
        QUENCH_REQUIRE(isNew, "--at: '", entry->second, "' and '", name.str(),
                       "' are the same cut");
      }
    }
    const auto positions = llvm::make_first_range(chosen);
    return std::vector<size_t>(positions.begin(), positions.end());
  }

 private:
  Result<size_t> locate(const std::string& name) const {
    const std::optional<size_t> cut = cuts_.find(name);
    if (!cut) {
      const auto names = llvm::make_first_range(cuts_.valuesByName());
      return fail("the optimized model has no tensor or node of this name; the nearest are ",
                  quoteNearest(name, {names.begin(), names.end()}), ", and --list shows the cuts");
    }
    const Status legal = cuts_.check(*cut);
    QUENCH_REQUIRE(legal.ok(), legal.error().message(), "; --list shows the cuts");
    return *cut;
  }

  const Cuts& cuts_;
  const PartMaker& maker_;
  Reporter& reporter_;
  std::vector<Candidate> candidates_;
};

/// For each position, the bytes that the constants of the ops before it take in an artifact.
Result<std::vector<int64_t>> weightBytesBefore(const Build& build) {
  // A microcontroller's program has more ops than the IR has, since it runs them in strips.
  const ops::Cpu cpu = build.cpu.isMicrocontroller() ? ops::Cpu() : build.cpu;
  QUENCH_ASSIGN(const auto generated, codegen::generate(build.pipeline->function(), cpu));
  const artifact::Program& program = generated.program;
  std::vector<int64_t> totals(1);
  std::set<const std::byte*> seen;
  for (const ops::Node& node : program.graph.nodes) {
    int64_t total = totals.back();
    for (const ops::ValueId input : node.inputs) {
      const std::optional<ops::Constant>& constant = program.graph.values[input].constant;
      if (constant && !constant->bytes.empty() && seen.insert(constant->bytes.data()).second) {
        total += std::ssize(constant->bytes);
      }
    }
    totals.push_back(total);
  }
  return totals;
}

/// Says whether files can be written there, and creates nothing.
Status checkFolder(const fs::path& folder) {
  std::error_code ignored;
  QUENCH_REQUIRE(!folder.empty(), "-o needs the name of a folder");
  QUENCH_REQUIRE(!fs::exists(folder, ignored) || fs::is_directory(folder, ignored), folder.string(),
                 ": is a file, but -o names the folder for the parts");
  fs::path firstMissing = folder / kSplitFileName;
  while (firstMissing.has_parent_path() && !fs::exists(firstMissing.parent_path(), ignored)) {
    firstMissing = firstMissing.parent_path();
  }
  return data::checkWritable(firstMissing);
}

/// The last file is split.json. The parts that only an earlier one listed go, since they would pass
/// for this one's.
Status writeFiles(const SplitRequest& request, std::span<const PendingFile> files) {
  std::vector<fs::path> others = request.options.inputPaths();
  others.push_back(request.model);
  llvm::append_range(others, request.options.outputPaths());
  std::error_code ignored;
  const auto isOther = [&](const std::string& name) {
    return llvm::any_of(others, [&](const fs::path& other) {
      return fs::equivalent(other, request.folder / name, ignored);
    });
  };
  QUENCH_TRY(data::createFolder(request.folder));
  for (const PendingFile& file : files) {
    QUENCH_REQUIRE(
        !isOther(file.name), (request.folder / file.name).string(),
        ": the split would overwrite this file, which the command names; choose another -o");
    QUENCH_TRY(data::checkWritable(request.folder / file.name));
  }
  const Result<SplitFile> earlier = SplitFile::read(request.folder / kSplitFileName);
  data::FileSet set;
  for (const PendingFile& file : files) {
    QUENCH_TRY(set.add(request.folder / file.name, file.bytes));
  }
  QUENCH_TRY(set.publish());
  for (const PartRecord& part : earlier.ok() ? earlier->parts : std::span<const PartRecord>()) {
    for (const std::string& name : {part.file, part.mlir, part.onnx, part.onnx + ".data"}) {
      if (name.starts_with("part-") && !isOther(name) &&
          std::ranges::count(files, name, &PendingFile::name) == 0) {
        fs::remove(request.folder / name, ignored);
      }
    }
  }
  return {};
}

void reportFloats(const Cuts& cuts, std::span<const size_t> positions, Reporter& reporter) {
  const auto isQuantized = [](const ops::Node& node) { return ops::rescaleOf(node.op) != nullptr; };
  const auto carriesFloats = [&](size_t cut) { return !cuts.isInteger(cut); };
  const auto first = std::ranges::find_if(positions, carriesFloats);
  if (first != positions.end() && llvm::any_of(cuts.graph().nodes, isQuantized)) {
    const int64_t more = std::count_if(first + 1, positions.end(), carriesFloats);
    reporter.note(text("floats cross at '", cuts.nameAt(*first), "'",
                       more > 0 ? text(" and at ", more, " more of the cuts") : "",
                       ", where the whole model has them in float too"));
  }
}

void reportExcess(const SplitFile& file, int64_t limit, Reporter& reporter) {
  const PartRecord& largest = *std::ranges::max_element(file.parts, {}, &PartRecord::memoryBytes);
  if (largest.memoryBytes > limit) {
    reporter.shortfall(text("--max-memory is not met: ", largest.file, " needs ",
                            largest.memoryBytes, " bytes (", bytes(largest.memoryBytes),
                            "), and no cuts were found that bring it down to ", limit));
  }
}

}  // namespace

Result<CutList> listCuts(const fs::path& model, const CompileOptions& options, Reporter& reporter) {
  QUENCH_REQUIRE(!options.autotunes && !options.tuning,
                 "--autotune and --tuning have no effect with --list");
  QUENCH_ASSIGN(const Build build, Build::run(model, options, Stage::schedule, reporter));
  QUENCH_ASSIGN(const Cuts cuts, Cuts::of(build.pipeline->function()));
  QUENCH_ASSIGN(const std::vector<int64_t> weightBytes, weightBytesBefore(build));
  const std::vector<Work> work = workBefore(cuts.graph());
  CutList list;
  for (const size_t cut : cuts.offered()) {
    std::vector<ops::Port> crossing;
    for (const ops::ValueId value : cuts.crossing(cut)) {
      crossing.push_back({cuts.nameOf(value), value});
    }
    list.cuts.push_back({cuts.nameAt(cut), work[cut], weightBytes[cut],
                         work[cut].cycles / work.back().cycles, cuts.crossingBytes(cut),
                         cuts.isInteger(cut), describePorts(cuts.graph(), crossing)});
  }
  return list;
}

Result<WrittenSplit> split(const SplitRequest& request, Reporter& reporter) {
  const CompileOptions& options = request.options;
  QUENCH_TRY(checkFolder(request.folder));
  QUENCH_TRY(openTuning(options));
  QUENCH_ASSIGN(const Build build, Build::run(request.model, options, Stage::schedule, reporter));
  QUENCH_ASSIGN(const Cuts cuts, Cuts::of(build.pipeline->function()));
  const PartMaker maker(build, cuts, request);
  QUENCH_ASSIGN(const std::vector<size_t> positions,
                std::visit(Chooser(cuts, maker, reporter), request.choice));

  const ops::Graph& graph = cuts.graph();
  WrittenSplit written{request.folder / kSplitFileName,
                       {.inputs = describePorts(graph, graph.inputs),
                        .outputs = describePorts(graph, graph.outputs),
                        .states = build.checkpoint.states,
                        .provenance = build.checkpoint.provenance}};
  const transforms::Split parts(cuts, positions);
  std::vector<PendingFile> files;
  for (size_t index = 0; index < parts.size(); ++index) {
    QUENCH_ASSIGN(MadePart part, within(maker.make(parts, index, reporter), "part ", index));
    written.file.parts.push_back(std::move(part.record));
    std::ranges::move(part.files, std::back_inserter(files));
    reporter.progress("Making the parts", index + 1, parts.size());
  }
  files.push_back({std::string(kSplitFileName), toJson(written.file)});
  QUENCH_ASSIGN(std::string whole, build.toArtifact());
  QUENCH_ASSIGN(written.whole, assess(std::move(whole), build, options, reporter));
  QUENCH_TRY(writeFiles(request, files));

  reportFloats(cuts, positions, reporter);
  if (const auto* limit = std::get_if<MemoryLimit>(&request.choice)) {
    reportExcess(written.file, limit->bytes, reporter);
  }
  return written;
}

}  // namespace quench::driver
