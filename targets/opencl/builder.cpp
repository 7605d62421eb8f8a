#include "targets/opencl/builder.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace quench::opencl {
namespace {

constexpr size_t kAlignment = 64;
/// A load of 16 floats that starts at a tensor's last element stays within this.
constexpr size_t kPadding = 64;
/// With scales above this, no subnormal number comes near enough to an integer to decide it.
constexpr float kLeastSafeScale = 0x1p-100F;

size_t padded(size_t bytes) {
  return (bytes + kPadding + kAlignment - 1) / kAlignment * kAlignment;
}

int zeroPoint(int32_t value) {
  expect(value >= INT8_MIN && value <= INT8_MAX);
  return value;
}

}  // namespace

void require(bool condition, std::string_view reason) {
  if (!condition) {
    throw Declined(std::string(reason));
  }
}

void checkTensor(const quench_tensor& tensor) {
  require(quench_tensor_is(&tensor, "f32") || quench_tensor_is(&tensor, "i8"),
          std::string("it takes only f32 and i8, not ") + tensor.element);
  require(tensor.count > 0, "it takes no empty tensor");
  require(tensor.size <= kMaxBytes, "it takes no tensor above 1 GiB");
}

bool isTiny(float scale) { return scale != 0 && std::fabs(scale) < kLeastSafeScale; }

std::optional<std::array<int8_t, 256>> tableOf(const quench_op& op) {
  const quench_tensor input = quench_op_input(&op, 0);
  const quench_tensor result = quench_op_output(&op, 0);
  const quench_tensor entries = quench_op_input(&op, 1);
  std::array<int8_t, 256> table{};
  if (!quench_tensor_is(&input, "i8") || !quench_tensor_is(&result, "i8")) {
    return {};
  }
  if (quench_op_is(&op, "lookup") && entries.data && entries.size == table.size()) {
    std::memcpy(table.data(), entries.data, table.size());
    return table;
  }
  if (!quench_op_is(&op, "clamp")) {
    return {};
  }
  // A limit truncates and saturates, like any cast to an integer.
  const auto limit = [&](const char* name) {
    return static_cast<int>(std::fmin(std::fmax(quench_op_float(&op, name, 0), -128.0F), 127.0F));
  };
  const int low = limit("alpha");
  const int high = limit("beta");
  for (int value = -128; value < 128; ++value) {
    table[value + 128] = static_cast<int8_t>(std::min(std::max(value, low), high));
  }
  return table;
}

Builder::Builder(const quench_region& region)
    : region_(region),
      slotOf_(region.tensor_count),
      readers_(region.tensor_count),
      isFused_(region.op_count) {
  for (uint32_t index = 0; index < region.op_count; ++index) {
    const quench_op op = quench_region_op(&region, index);
    for (uint32_t operand = 0; operand < op.input_count; ++operand) {
      readers_[quench_op_input(&op, operand).index].push_back(index);
    }
  }
  for (uint32_t index = 0; index < region.output_count; ++index) {
    readers_[quench_region_output(&region, index).index].push_back(region.op_count);
  }
  for (uint32_t index = 0; index < region.input_count; ++index) {
    const quench_tensor input = quench_region_input(&region, index);
    define(input, addSlot(input.size));
  }
}

bool Builder::begin(uint32_t op, Schedule schedule) {
  op_ = op;
  schedule_ = schedule;
  return !isFused_[op];
}

Slot Builder::slotOf(const quench_tensor& tensor) {
  checkTensor(tensor);
  if (!slotOf_[tensor.index]) {
    expect(tensor.data != nullptr);
    const size_t offset = addConstant({static_cast<const char*>(tensor.data), tensor.size});
    slotOf_[tensor.index] = slots_.size();
    slots_.push_back({{true, offset, tensor.size}});
  }
  return *slotOf_[tensor.index];
}

Slot Builder::addSlot(size_t bytes) {
  require(bytes <= kMaxBytes, "it takes no tensor above 1 GiB");
  slots_.push_back({{false, 0, bytes}, calls_.size(), calls_.size()});
  return slots_.size() - 1;
}

int Builder::addConstant(std::string_view bytes) {
  const size_t offset = plan_.constants.size();
  require(offset + padded(bytes.size()) <= kMaxBytes, "its region has over 1 GiB of constants");
  plan_.constants += bytes;
  plan_.constants.resize(offset + padded(bytes.size()));
  return static_cast<int>(offset);
}

void Builder::define(const quench_tensor& tensor, Slot slot) {
  expect(!slotOf_[tensor.index] && slots_[slot].place.size == tensor.size);
  slotOf_[tensor.index] = slot;
}

Call Builder::callFor(const quench_op& op) {
  const quench_tensor input = quench_op_input(&op, 0);
  const quench_tensor result = quench_op_output(&op, 0);
  checkTensor(result);
  Call call;
  call.first = call.second = slotOf(input);
  call.isInteger = quench_tensor_is(&input, "i8");
  Operands& operands = call.operands;
  operands = {.firstScale = 1, .resultIsFloat = quench_tensor_is(&result, "f32") ? 1 : 0};
  if (op.has_rescale) {
    require(!op.rescale.fixed_point, "it rescales in floating point only");
    expect(call.isInteger);
    operands.firstZero = zeroPoint(op.rescale.input_zero_points[0]);
    operands.secondZero = zeroPoint(op.rescale.input_zero_points[1]);
    operands.resultZero = zeroPoint(op.rescale.output_zero_point);
    operands.firstScale = op.rescale.scales[0];
    operands.secondScale = op.rescale.scales[1];
    if (isTiny(operands.firstScale) || isTiny(operands.secondScale)) {
      needSubnormals(op);
    }
  }
  call.result = addSlot(result.size);
  define(fuseFollowers(op, operands), call.result);
  return call;
}

/// Gives the last result of the chain.
quench_tensor Builder::fuseFollowers(const quench_op& op, Operands& operands) {
  quench_tensor result = quench_op_output(&op, 0);
  std::optional<std::array<int8_t, 256>> table = tableOf(op);
  std::optional<quench_op> clamp;
  for (uint32_t last = op_; !clamp && readers_[result.index].size() == 1;) {
    const uint32_t index = readers_[result.index][0];
    const quench_op next = quench_region_op(&region_, index);
    const std::optional<std::array<int8_t, 256>> nextTable = tableOf(next);
    if (index <= last || quench_op_input(&next, 0).index != result.index) {
      break;
    }
    if (nextTable && table) {
      std::ranges::transform(*table, table->begin(), [&](int q) { return (*nextTable)[q + 128]; });
    } else if (nextTable) {
      table = nextTable;
    } else if (operands.resultIsFloat && quench_op_is(&next, "clamp")) {
      clamp = next;
    } else {
      break;
    }
    isFused_[index] = true;
    last = index;
    expect(quench_op_output(&next, 0).count == result.count);
    result = quench_op_output(&next, 0);
    checkTensor(result);
  }
  operands.table = table ? addConstant(bytesOf<int8_t>(*table)) : absent;
  operands.low = clamp ? quench_op_float(&*clamp, "alpha", 0) : -INFINITY;
  operands.high = clamp ? quench_op_float(&*clamp, "beta", 0) : INFINITY;
  return result;
}

void Builder::alias(const quench_op& op) {
  const quench_tensor result = quench_op_output(&op, 0);
  checkTensor(result);
  define(result, slotOf(quench_op_input(&op, 0)));
}

void Builder::addLaunch(Kernel kernel, const Call& call, int64_t items,
                        std::string_view arguments) {
  for (const Slot slot : {call.first, call.second, call.result}) {
    slots_[slot].lastUse = calls_.size();
  }
  calls_.push_back(call);
  calls_.back().operands.items = static_cast<int>(items);
  const bool isTiled = kernel == Kernel::convolution || kernel == Kernel::depthwise;
  // `finish` fills in the operands, once the tensors have their places.
  const int at = addConstant(std::string(sizeof(Operands), '\0').append(arguments));
  plan_.launches.push_back({{kernel, call.isInteger, isTiled ? schedule_.pixels : 1},
                            op_,
                            at,
                            static_cast<size_t>(items),
                            schedule_.groupSize});
}

void Builder::needSubnormals(const quench_op& op) {
  if (plan_.opThatNeedsSubnormals.empty()) {
    plan_.opThatNeedsSubnormals = std::string("'") + op.name + "' (" + op.kind + ")";
  }
}

/// Largest first, each in the lowest gap among the tensors that live at the same time.
void Builder::placeTensors() {
  std::vector<Memory*> waiting;
  for (Memory& slot : slots_) {
    if (!slot.place.isConstant) {
      waiting.push_back(&slot);
    }
  }
  std::ranges::sort(waiting, [](const Memory* a, const Memory* b) {
    return a->place.size != b->place.size ? a->place.size > b->place.size : a < b;
  });
  std::vector<const Memory*> placed;  // By offset.
  for (Memory* slot : waiting) {
    size_t& offset = slot->place.offset;
    const size_t size = padded(slot->place.size);
    for (const Memory* other : placed) {
      const bool coexists = other->firstUse <= slot->lastUse && slot->firstUse <= other->lastUse;
      if (coexists && other->place.offset < offset + size) {
        offset = std::max(offset, other->place.offset + padded(other->place.size));
      }
    }
    const auto offsetOf = [](const Memory* other) { return other->place.offset; };
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offsetOf), slot);
    plan_.arenaBytes = std::max(plan_.arenaBytes, offset + size);
    require(plan_.arenaBytes <= kMaxBytes, "its tensors need over 1 GiB at one time");
  }
}

Plan Builder::finish() {
  std::vector<Slot> outputs;
  for (uint32_t index = 0; index < region_.output_count; ++index) {
    outputs.push_back(slotOf(quench_region_output(&region_, index)));
    slots_[outputs.back()].lastUse = calls_.size();
  }
  placeTensors();
  for (uint32_t index = 0; index < region_.input_count; ++index) {
    plan_.inputs.push_back(slots_[index].place);
  }
  for (const Slot slot : outputs) {
    plan_.outputs.push_back(slots_[slot].place);
  }
  const auto addressOf = [&](Slot slot) {
    const auto offset = static_cast<int>(slots_[slot].place.offset);
    return slots_[slot].place.isConstant ? ~offset : offset;
  };
  for (size_t index = 0; index < calls_.size(); ++index) {
    Call& call = calls_[index];
    call.operands.first = addressOf(call.first);
    call.operands.second = addressOf(call.second);
    call.operands.result = addressOf(call.result);
    std::memcpy(&plan_.constants[plan_.launches[index].arguments], &call.operands,
                sizeof(Operands));
  }
  return std::move(plan_);
}

}  // namespace quench::opencl
