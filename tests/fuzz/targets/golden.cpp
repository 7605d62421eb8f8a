// A golden file, as quench-replay reads, replays and reports it.
#include "artifact/container.h"
#include "artifact/reader.h"
#include "golden/runner/report.h"
#include "tests/fuzz/support/exercise.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

Status replayFile(std::span<const std::byte> file) {
  QUENCH_ASSIGN(const golden::Vectors vectors, golden::read(file));
  const std::vector<std::byte> inner = sealed(vectors.artifact);
  QUENCH_ASSIGN(artifact::Program program, artifact::read(inner));
  QUENCH_TRY(golden::checkFit(vectors, program.graph));
  QUENCH_REQUIRE(isSmall(program.graph), "the graph is too large");
  QUENCH_ASSIGN(const auto model, runtime::Model::createPortable(std::move(program)));
  const runtime::SessionOptions fused;
  const runtime::SessionOptions unfused{.fuse = false};
  QUENCH_REQUIRE(isSmall(*model, fused) && isSmall(*model, unfused), "the workspace is too large");
  QUENCH_ASSIGN(golden::Player player, golden::Player::create(model, fused));
  golden::Report report{player.session(), 0, &vectors};
  QUENCH_ASSIGN(report.verdict, golden::replay(vectors, player, [&] {
                  return golden::Player::create(model, unfused);
                }));
  const auto isControl = [](uint8_t byte) { return byte < ' ' && byte != '\n'; };
  require(std::ranges::none_of(toText(report) + toJson(report), isControl),
          "a report has no control characters");
  return {};
}

}  // namespace

bool fuzz(std::span<const std::byte> input) { return replayFile(sealed(input)).ok(); }

}  // namespace quench::testing

QUENCH_MUTATE_CONTAINERS;
