// The blob of examples/toy-npu, which vendors copy from: its driver loads and runs it.
#include <algorithm>
#include <cstring>
#include <vector>

#include "examples/toy-npu/blob.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

// Far above what the seed needs, and low enough for a run to take well under a second.
constexpr uint32_t kMostBytes = 1 << 14;
constexpr int kMostTaps = 64;
constexpr size_t kPorts = 2;

/// Gives each of the host's buffers the size that the instructions expect of it.
void run(const quench_plugin& plugin, quench_device* device, quench_program* program,
         std::span<const npu_instruction> instructions) {
  std::vector<int8_t> memory[2 * kPorts];
  for (const npu_instruction& in : instructions) {
    if (int64_t{in.rows.size} * in.columns.size > kMostTaps) {
      return;
    }
    for (const npu_operand& operand : {in.a, in.b, in.result}) {
      if (operand.size > kMostBytes) {
        return;
      }
      if ((operand.space == NPU_INPUT || operand.space == NPU_OUTPUT) && operand.offset < kPorts) {
        memory[(operand.space == NPU_INPUT ? 0 : kPorts) + operand.offset] =
            std::vector<int8_t>(operand.size, INT8_MIN);
      }
    }
  }
  quench_buffer buffers[2 * kPorts];
  std::ranges::transform(memory, buffers, [](std::vector<int8_t>& block) {
    return quench_buffer{block.data(), block.size()};
  });
  const quench_run_request request{sizeof(request), nullptr,          buffers,
                                   kPorts,          buffers + kPorts, kPorts};
  quench_message message;
  plugin.run(device, program, &request, &message);
}

quench_device* openDevice(const quench_plugin& plugin) {
  const quench_open_request request{sizeof(request)};
  quench_device_info info{sizeof(info)};
  quench_device* device = nullptr;
  quench_message message;
  require(plugin.open(&request, &device, &info, &message) == QUENCH_OK, "the device opens");
  return device;
}

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  static const quench_plugin& plugin = *QUENCH_PLUGIN_ENTRY(QUENCH_PLUGIN_ABI);
  static quench_device* const device = openDevice(plugin);
  std::vector<std::byte> blob(input.begin(), input.end());
  blob_header header{};
  if (blob.size() >= sizeof(header)) {
    std::memcpy(&header, blob.data(), sizeof(header));
    header.checksum = blob_checksum(0, blob.data() + sizeof(header), blob.size() - sizeof(header));
    header.dram_bytes %= kMostBytes;
    std::memcpy(blob.data(), &header, sizeof(header));
  }
  // The end of the SRAM, so that AddressSanitizer sees what goes past the program's part.
  quench_load_request request{sizeof(request)};
  request.blob = {blob.data(), blob.size()};
  request.fast_memory_bytes = std::min<uint32_t>(header.sram_bytes, NPU_SRAM_BYTES);
  request.fast_memory_offset = NPU_SRAM_BYTES - request.fast_memory_bytes;
  quench_program* program = nullptr;
  quench_message message;
  if (plugin.load(device, &request, &program, &message) != QUENCH_OK) {
    return false;
  }
  const auto* first = reinterpret_cast<const npu_instruction*>(blob.data() + sizeof(header));
  run(plugin, device, program, {first, header.instruction_count});
  plugin.unload(device, program);
  return true;
}

}  // namespace quench::testing

QUENCH_MUTATE_CONTAINERS;
