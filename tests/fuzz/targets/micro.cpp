// The bare-metal loader, and the reference kernels behind it.
#include <random>

#include "artifact/container.h"
#include "micro/metadata.h"
#include "tests/fuzz/support/exercise.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

// Far above what the seeds need, and low enough for a run to take well under a second.
constexpr size_t kMostBytes = size_t{1} << 14;
constexpr int64_t kMostPoolTaps = 256;

/// The work of any other op is bounded by its tensors' sizes.
bool hasLargePool(std::span<const std::byte> file) {
  const auto* root = schema::GetArtifact(artifact::openContainer(file)->metadata.data());
  return std::ranges::any_of(*root->main()->ops(), [](const schema::Op* op) {
    ops::Pool pool;
    const auto visitFields = [&](auto& visitor) { pool.fields(visitor); };
    return artifact::view(op->kind()) == ops::Pool::kName &&
           artifact::readAttributes(*op, visitFields, &pool.rescale).ok() &&
           ops::elementCount(pool.size) > kMostPoolTaps;
  });
}

/// Each block is of the exact size, so that AddressSanitizer sees what goes past it.
void run(const quench_micro_model& model, std::minstd_rand random) {
  std::vector<quench_micro_input> inputs(quench_micro_input_count(&model));
  std::vector<quench_micro_output> outputs(quench_micro_output_count(&model));
  std::vector<std::vector<uint8_t>> blocks;
  // Small bytes make indices that are in range, and others any float.
  const unsigned values = 1U << random() % 9;
  for (size_t index = 0; index < inputs.size() + outputs.size(); ++index) {
    const bool isInput = index < inputs.size();
    quench_micro_port port;
    require((isInput ? quench_micro_input_port(&model, index, &port)
                     : quench_micro_output_port(&model, index - inputs.size(), &port)) ==
                QUENCH_MICRO_OK,
            "a model describes its ports");
    if (port.size > kMostBytes) {
      return;
    }
    std::vector<uint8_t>& block = blocks.emplace_back(port.size);
    if (isInput) {
      std::ranges::generate(block, [&] { return random() % values; });
      inputs[index] = {block.data(), block.size()};
    } else {
      outputs[index - inputs.size()] = {block.data(), block.size()};
    }
  }
  std::vector<uint8_t> arena(quench_micro_arena_size(&model));
  const quench_micro_memory memory{arena.data(),  arena.size(),   inputs.data(),
                                   inputs.size(), outputs.data(), outputs.size()};
  const quench_micro_status status = quench_micro_run(&model, &memory, nullptr);
  require(status == QUENCH_MICRO_OK || status == QUENCH_MICRO_BAD_VALUE,
          "a model runs in the memory that it asks for");
}

}  // namespace

/// What stands in the checksum's place seeds the inputs.
bool fuzz(std::span<const std::byte> input) {
  const std::vector<std::byte> file = sealed(input);
  const quench_micro_artifact artifact{file.data(), file.size(), quench_micro_all_kernels};
  quench_micro_model model;
  const char* where = nullptr;
  if (quench_micro_load(&model, &artifact, &where) != QUENCH_MICRO_OK) {
    require(std::strlen(where) <= file.size(), "a fault's place is a name from the file");
    return false;
  }
  if (quench_micro_arena_size(&model) <= kMostBytes && !hasLargePool(file)) {
    const auto seed = static_cast<unsigned>(input[offsetof(artifact::Header, checksum)]);
    run(model, std::minstd_rand(seed + 1));
  }
  return true;
}

}  // namespace quench::testing

QUENCH_MUTATE_CONTAINERS;
