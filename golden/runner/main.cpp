// `quench-replay`: checks golden vectors on a device, and times the model.
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>

#include "artifact/container.h"
#include "artifact/reader.h"
#include "golden/inputs.h"
#include "golden/runner/report.h"
#include "golden/runner/request.h"

namespace quench::golden {
namespace {

using Clock = std::chrono::steady_clock;
using ModelPointer = std::shared_ptr<const runtime::Model>;

constexpr int kDiffers = 1;
constexpr int kBadUsageOrInput = 2;

double millisecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// A file or standard input, aligned as an artifact's weights should be.
class Contents {
 public:
  Status open(const std::string& path) {
    if (path != "-") {
      QUENCH_ASSIGN(file_, runtime::MappedFile::open(path));
      bytes_ = file_.bytes();
      return {};
    }
    constexpr size_t kLinesAtOnce = 1024;
    size_t size = 0;
    while (size == lines_.size() * sizeof(Line)) {
      lines_.resize(lines_.size() + kLinesAtOnce);
      size += std::fread(&lines_[size / sizeof(Line)], 1, kLinesAtOnce * sizeof(Line), stdin);
    }
    QUENCH_REQUIRE(!std::ferror(stdin), "cannot read it: ", std::strerror(errno));
    QUENCH_REQUIRE(size > 0, "it is empty");
    bytes_ = std::as_bytes(std::span(lines_)).first(size);
    return {};
  }

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  struct alignas(artifact::kAlignment) Line {
    std::byte bytes[artifact::kAlignment];
  };

  runtime::MappedFile file_;
  std::vector<Line> lines_;
  std::span<const std::byte> bytes_;
};

/// Gives nothing for an artifact.
Result<std::optional<Vectors>> readVectors(std::span<const std::byte> file) {
  if (isGoldenFile(file)) {
    QUENCH_ASSIGN(Vectors vectors, read(file));
    return std::optional(std::move(vectors));
  }
  QUENCH_REQUIRE(artifact::beginsAs(file, artifact::kArtifactFile),
                 "it is neither a golden file nor an artifact; make one with quench golden");
  return std::optional<Vectors>();
}

Result<ModelPointer> load(std::span<const std::byte> bytes, const runtime::ModelOptions& options) {
  QUENCH_ASSIGN(artifact::Program program, artifact::read(bytes));
  return runtime::Model::create(std::move(program), options);
}

Status timeRuns(Player& player, std::span<const ops::TensorView> inputs, double seconds,
                Timing& timing) {
  constexpr size_t kLeastRuns = 5;
  // The median has long settled by then, and a small device could not keep many more times.
  constexpr size_t kMostRuns = 1000000;
  std::vector<double>& runs = timing.runs;
  for (const Clock::time_point begin = Clock::now();
       runs.size() < kLeastRuns ||
       (runs.size() < kMostRuns && millisecondsSince(begin) < seconds * 1000);) {
    const Clock::time_point start = Clock::now();
    QUENCH_TRY(player.run(inputs));
    runs.push_back(millisecondsSince(start));
  }
  std::ranges::sort(runs);
  return {};
}

/// Fills in the verdict and the timing.
Status measure(const Request& request, const ModelPointer& model, Player& player, double loadMs,
               Report& report) {
  const Vectors* vectors = report.vectors;
  if (request.seconds > 0) {
    const std::vector<ops::Tensor> noise =
        vectors ? std::vector<ops::Tensor>() : makeUpInputs(model->program());
    const std::vector<ops::TensorView> inputs =
        vectors ? vectors->samples[0].inputs
                : std::vector<ops::TensorView>(noise.begin(), noise.end());
    const Clock::time_point first = Clock::now();
    QUENCH_TRY(player.run(inputs));
    report.timing = {loadMs + millisecondsSince(first)};
    QUENCH_TRY(timeRuns(player, inputs, request.seconds, *report.timing));
  }
  if (!vectors) {
    return {};
  }
  // Those runs were not observed, and a fault may show only at full speed.
  const std::optional<Difference> whileTimed =
      report.timing ? compareOutputs(*vectors, 0, player) : std::nullopt;
  runtime::SessionOptions unfused = request.session;
  unfused.fuse = false;
  QUENCH_ASSIGN(report.verdict,
                replay(*vectors, player, [&] { return Player::create(model, unfused); }));
  const std::vector<Difference>& unsure = report.verdict.inconclusive;
  if (!report.verdict.difference && (unsure.empty() || unsure[0].sample > 0)) {
    report.verdict.difference = whileTimed;
  }
  return {};
}

Status print(std::string_view lines) {
  QUENCH_REQUIRE(std::fwrite(lines.data(), 1, lines.size(), stdout) == lines.size() &&
                     std::fflush(stdout) == 0,
                 "cannot write to standard output");
  return {};
}

/// Gives the exit status.
Result<int> run(std::span<char* const> arguments) {
  QUENCH_ASSIGN(const Request request, parseRequest(arguments));
  if (request.help || request.version) {
    QUENCH_TRY(print(request.help ? usage() : "quench-replay " QUENCH_VERSION "\n"));
    return 0;
  }
  const std::string name = request.file == "-" ? "standard input" : request.file;
  Contents contents;
  QUENCH_TRY(within(contents.open(request.file), name));
  QUENCH_ASSIGN(const std::optional<Vectors> vectors, within(readVectors(contents.bytes()), name));
  QUENCH_REQUIRE(vectors || (!request.artifact && request.seconds > 0), name,
                 ": an artifact has no vectors to check, so ",
                 request.artifact ? "--artifact has no effect" : "--seconds 0 leaves nothing to do",
                 "; make some with quench golden");

  const Clock::time_point loading = Clock::now();
  QUENCH_ASSIGN(
      const ModelPointer model,
      request.artifact
          ? runtime::Model::load(*request.artifact, request.model)
          : within(load(vectors ? vectors->artifact : contents.bytes(), request.model), name));
  QUENCH_ASSIGN(Player player, Player::create(model, request.session));
  const double loadMs = millisecondsSince(loading);
  if (vectors) {
    QUENCH_TRY(within(checkFit(*vectors, model->program().graph), request.artifact.value_or(name),
                      ": the vectors were made for another artifact"));
  }
  Report report{player.session(), runtime::Session::workspaceBytes(*model, request.session),
                vectors ? &*vectors : nullptr};
  QUENCH_TRY(measure(request, model, player, loadMs, report));
  QUENCH_TRY(print(request.json ? toJson(report) : toText(report)));
  return report.verdict.difference ? kDiffers : 0;
}

}  // namespace
}  // namespace quench::golden

int main(int argc, char** argv) {
  using namespace quench::golden;
  const quench::Result<int> status = run(std::span(argv, argc).subspan(argc > 0 ? 1 : 0));
  if (status.ok()) {
    return *status;
  }
  std::fprintf(stderr, "error: %s\n", withoutControls(status.error().message()).c_str());
  return kBadUsageOrInput;
}
