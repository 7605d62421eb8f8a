// A blob holds a region, and its checksum is easily recomputed. So whatever a region says, the
// plugin must decline it or run it inside its own buffers.
#include "artifact/region_file.h"
#include "quench_region.h"
#include "tests/opencl/host.h"

namespace quench::testing {
namespace {

using enum ops::ElementType;

void addOneOfEachFamily(WorkedGraph& worked) {
  const ops::ValueId x = worked.input(f32, {2, 4, 4, 32});
  const ops::ValueId q = worked.input(i8, {2, 4, 4, 32});
  const ops::Window window{{1, 2}, {1, 1}, {1, 0}, {0, 1}};
  const ops::Rescale rescale{{3}, {}, i8, -5};
  worked.applyWeighted(ops::Conv{window, 2, rescale}, q, {4, 2, 2, 16});
  worked.applyWeighted(ops::Conv{window, 32}, x, {32, 2, 2, 1});
  worked.applyWeighted(ops::Linear{}, x, {3, 32});
  worked.apply(ops::MatMul{}, {x, worked.input(f32, {2, 1, 32, 2})});
  worked.apply(ops::Pool{ops::PoolKind::average, {2, 2}, window}, {x});
  worked.apply(ops::Reduce{ops::ReduceKind::mean, {1, 3}}, {x});
  worked.apply(ops::Binary{}, {x, worked.input(f32, {2, 1, 1, 32})});
  worked.apply(ops::Unary{}, {x});
  worked.apply(ops::Lookup{}, {q, worked.constant(worked.noise(f32, {256}))});
  worked.apply(ops::Quantize{}, {x, worked.scalar(0.5F), worked.scalar<int8_t>(1)});
  worked.apply(ops::Transpose{{0, 2, 3, 1}}, {x});
  worked.apply(ops::Slice{{1, 0, 3, 0}, {1, 2, -1, 1}, {1, 2, 4, 32}}, {x});
  worked.apply(ops::Concat{1}, {x, worked.input(f32, {2, 1, 4, 32})});
  worked.apply(ops::Pad{{0, 1, 0, 0}, {0, 0, 1, 0}}, {x, worked.scalar(1.0F)});
  worked.apply(ops::Broadcast{{2, 32}}, {worked.input(f32, {1, 32})});
  for (const auto interpolation : {ops::Interpolation::nearest, ops::Interpolation::linear}) {
    worked.apply(ops::Resize{interpolation, {2, 8, 3, 32}, {0, 2, 0, 0}}, {x});
  }
}

/// Whether it compiled, and so was run.
bool attempt(std::span<const std::byte> metadata, std::span<const std::byte> weights) {
  const Compiled compiled = compile(metadata, weights);
  if (compiled.status != QUENCH_OK) {
    EXPECT_STRNE(compiled.message.text, "");
    return false;
  }
  Device& device = Device::shared();
  quench_region region;
  quench_region_open(&region, {metadata.data(), metadata.size()}, {weights.data(), weights.size()},
                     &device.message);
  std::deque<std::string> memory;
  std::vector<quench_buffer> buffers;
  for (uint32_t port = 0; port < region.input_count + region.output_count; ++port) {
    const quench_tensor tensor = port < region.input_count
                                     ? quench_region_input(&region, port)
                                     : quench_region_output(&region, port - region.input_count);
    buffers.push_back({memory.emplace_back(tensor.size, '\0').data(), tensor.size});
  }
  // A new queue's arena is no larger than this region needs.
  quench_run_request request{sizeof(request),
                             nullptr,
                             buffers.data(),
                             region.input_count,
                             buffers.data() + region.input_count,
                             region.output_count};
  EXPECT_EQ(plugin().queues->create(device.handle, &request.queue, &device.message), QUENCH_OK);
  EXPECT_EQ(plugin().run(device.handle, device.load(compiled.blob), &request, &device.message),
            QUENCH_OK);
  plugin().queues->destroy(device.handle, request.queue);
  return true;
}

TEST(ForgedRegion, IsDeclinedOrRunsInsideItsBuffers) {
  WorkedGraph worked;
  addOneOfEachFamily(worked);
  for (uint32_t op = 0; op < worked.graph.nodes.size(); ++op) {
    const artifact::RegionFile file(worked.graph, op, 1);
    std::vector metadata(file.metadata().begin(), file.metadata().end());
    ASSERT_TRUE(attempt(metadata, file.weights())) << op;
    int refusals = 0;
    // These are the low bytes of the sizes, and of half of the indices.
    for (size_t at = 0; at < metadata.size(); at += 8) {
      const std::byte original = metadata[at];
      for (const int change : {-1, 3}) {
        metadata[at] = static_cast<std::byte>(static_cast<int>(original) + change);
        refusals += attempt(metadata, file.weights()) ? 0 : 1;
      }
      metadata[at] = original;
    }
    EXPECT_GT(refusals, 0) << op;
  }
}

TEST(ForgedRegion, IsDeclinedForAWordOfALaterVersion) {
  WorkedGraph worked;
  const ops::ValueId x = worked.input(f32, {1, 4, 4, 1});
  worked.apply(ops::Resize{ops::Interpolation::nearest, {1, 8, 8, 1}, {0, 0, 0, 0}}, {x});
  worked.apply(ops::Pool{ops::PoolKind::max, {2, 2}, ops::Window::dense(2)}, {x});
  worked.apply(ops::Pad{{0, 1, 0, 0}, {0, 0, 1, 0}}, {x, worked.scalar(1.0F)});
  const artifact::RegionFile file(worked.graph, 0, worked.graph.nodes.size());
  for (const auto& [word, attribute] :
       {std::pair<std::string, std::string>{"nearest", "interpolation"},
        {"half_pixel", "coordinates"},
        {"round_prefer_floor", "rounding"},
        {"given", "padding"},
        {"constant", "mode of padding"}}) {
    std::string metadata(reinterpret_cast<const char*>(file.metadata().data()),
                         file.metadata().size());
    metadata.at(metadata.find(word + '\0')) = 'x';
    const Compiled compiled = compile(std::as_bytes(std::span(metadata)), file.weights());
    EXPECT_EQ(compiled.status, QUENCH_DECLINED) << word;
    EXPECT_EQ(compiled.message.text, "it has no such " + attribute);
  }
}

}  // namespace
}  // namespace quench::testing
