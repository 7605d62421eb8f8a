// The region reader of plugins. An input is an artifact, whose two sections make the region.
#include <cstring>

#include "artifact/container.h"
#include "quench_region.h"
#include "tests/fuzz/support/mutation.h"
#include "tests/fuzz/target.h"

namespace quench::testing {
namespace {

/// Asks for all that a region has, and for one item past the end of each list.
class Reader {
 public:
  Reader(std::span<const std::byte> metadata, std::span<const std::byte> weights)
      : metadata_(metadata.begin(), metadata.end()), weights_(weights.begin(), weights.end()) {}

  bool read() const {
    quench_region region;
    quench_message message;
    const quench_status status = quench_region_open(&region, {metadata_.data(), metadata_.size()},
                                                    {weights_.data(), weights_.size()}, &message);
    for (uint32_t index = 0; index <= region.tensor_count; ++index) {
      check(quench_region_tensor(&region, index));
    }
    for (uint32_t index = 0; index <= std::max(region.input_count, region.output_count); ++index) {
      check(quench_region_input(&region, index));
      check(quench_region_output(&region, index));
    }
    for (uint32_t index = 0; index <= region.op_count; ++index) {
      check(quench_region_op(&region, index));
    }
    return status == QUENCH_OK;
  }

 private:
  static bool holds(std::span<const std::byte> all, const void* data, size_t size) {
    const uintptr_t at =
        reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(all.data());
    return size == 0 || (at <= all.size() && size <= all.size() - at);
  }

  void check(const char* name) const {
    require(holds(metadata_, name, std::strlen(name)), "a name lies in the metadata");
  }

  void check(const quench_tensor& tensor) const {
    check(tensor.name);
    check(tensor.element);
    require(tensor.rank <= QUENCH_MAX_RANK, "a shape fits its array");
    require(!tensor.data || holds(weights_, tensor.data, tensor.size),
            "a constant lies in the weights");
  }

  void check(const quench_op& op) const {
    check(op.name);
    check(quench_op_text(&op, "kind"));
    for (uint32_t index = 0; index <= std::max(op.input_count, op.output_count); ++index) {
      check(quench_op_input(&op, index));
      check(quench_op_output(&op, index));
    }
    quench_op_integer(&op, "groups", 1);
    quench_op_float(&op, "alpha", 0);
    if (quench_op_integers(&op, "strides").count > 0) {
      quench_op_window(&op, 0);
      quench_op_window(&op, QUENCH_MAX_RANK - 2);
    }
    const quench_multiplier multiplier =
        quench_multiplier_beside(op.rescale.scales[0], op.rescale.scales[1]);
    quench_shift_to_i8(int64_t{op.rescale.input_zero_points[0]} * multiplier.value,
                       multiplier.shift, op.rescale.output_zero_point);
  }

  // Copies of the exact size, so that AddressSanitizer sees a read past the end of either.
  std::vector<std::byte> metadata_;
  std::vector<std::byte> weights_;
};

}  // namespace

bool fuzz(std::span<const std::byte> input) {
  artifact::Header header;
  if (input.size() < sizeof(header)) {
    return false;
  }
  std::memcpy(&header, input.data(), sizeof(header));
  const auto rest = input.subspan(sizeof(header));
  return Reader(rest.first(std::min<uint64_t>(header.metadataBytes, rest.size())),
                rest.last(std::min<uint64_t>(header.weightBytes, rest.size())))
      .read();
}

}  // namespace quench::testing

QUENCH_MUTATE_CONTAINERS;
