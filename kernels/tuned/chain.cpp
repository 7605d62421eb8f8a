#include "kernels/tuned/chain.h"

#include <cstring>
#include <numeric>

namespace quench::kernels::tuned {
namespace {

using Home = Access::Home;

/// Two tiles of f32 fill kTileBytes, and a pass over one takes ten times as long as calling it.
constexpr int64_t kTileElements = kTileBytes / kLaneBytes / 2;
/// The longest row that is made by joining short ones. It leaves a tile a few of them.
constexpr int64_t kJoinedElements = kTileElements / 4;

/// The loops over some axes of the result, with the steps of an operand that broadcasts to it.
Loops loopsAlong(const Operand& operand, const Operand& result, size_t begin, size_t end) {
  const ops::Ints steps = operand.steps();
  Loops loops;
  for (size_t axis = begin; axis < end; ++axis) {
    loops.push_back({result.shape[axis], {steps[axis]}});
  }
  return simplify(loops);
}

/// The fewest rows that make whole vectors of i8, or else of f32. 0 if there is nothing to gain.
int64_t rowsToJoin(int64_t columns) {
  for (const int64_t unit : {kCacheLine, kCacheLine / kLaneBytes}) {
    if (const int64_t joined = std::lcm(columns, unit); joined <= kJoinedElements) {
      return joined == columns ? 0 : joined / columns;
    }
  }
  return 0;
}

}  // namespace

Chain::Chain(Stages stages, size_t given) : passes_(planPasses(stages, given)) {
  if (!passes_.list.empty()) {
    rowLoops_.resize(passes_.list.back().accesses[Pass::kResult].operand + 1);
  }
}

size_t Chain::firstJoinableAxis(Operands operands) const {
  const Operand& result = operands.back();
  const auto joinsFrom = [&](size_t axis) {
    return std::ranges::all_of(passes_.list, [&](const Pass& pass) {
      return std::ranges::all_of(pass.accesses, [&](const Access& access) {
        if (access.home != Home::memory) {
          return true;
        }
        const Operand& operand = operands[access.operand];
        const Loops loops = loopsAlong(operand, result, axis, result.shape.size());
        return loops.empty() || (loops.size() == 1 && loops[0].steps[0] <= operand.elementBytes());
      });
    });
  };
  size_t axis = result.shape.size();
  while (axis > 0 && joinsFrom(axis - 1)) {
    --axis;
  }
  return axis;
}

int64_t Chain::bind(Operands operands, size_t firstColumnAxis) {
  const Operand& result = operands.back();
  const int64_t columns = ops::elementCount(std::span(result.shape).subspan(firstColumnAxis));
  evenRows_ = 0;
  bool repeatsRow = false;
  for (Pass& pass : passes_.list) {
    for (Access& access : pass.accesses) {
      if (access.home != Home::unused) {
        bind(access, operands[access.operand], result, firstColumnAxis);
        repeatsRow |= access.home == Home::memory && access.pitch == 0 && access.step != 0;
      }
    }
  }
  joinedRows_ = repeatsRow && columns < result.size() ? rowsToJoin(columns) : 0;
  tileElements_ = passCount() > 1 ? kTileElements : kSaturated;
  slotBytes_ = roundUp(std::min(result.size(), kTileElements) * kLaneBytes, kCacheLine);
  return passes_.slots * slotBytes_ +
         (joinedRows_ > 0 ? kMapInputs * kJoinedElements * kLaneBytes : 0);
}

void Chain::bind(Access& access, const Operand& operand, const Operand& result,
                 size_t firstColumnAxis) {
  access.step = operand.elementBytes();
  if (access.home != Home::memory) {
    return;
  }
  const Loops across = loopsAlong(operand, result, firstColumnAxis, result.shape.size());
  access.step = across.empty() ? access.step : across[0].steps[0];
  const Loops& down = rowLoops_[access.operand] = loopsAlong(operand, result, 0, firstColumnAxis);
  access.pitch = down.empty() ? 0 : down.back().steps[0];
  if (down.size() > 1) {
    evenRows_ = std::gcd(evenRows_, down.back().count);
  }
}

void Chain::apply(const Call& call, std::byte* scratch, Source given, Range rows,
                  Range columns) const {
  const int64_t width = std::min(columns.size(), tileElements_);
  int64_t height = rows.size();
  if (height * width > tileElements_) {
    height = tileElements_ / width;
    height -= joinedRows_ > 0 && height > joinedRows_ ? height % joinedRows_ : 0;
  }
  for (int64_t row = rows.begin; row < rows.end;) {
    int64_t end = std::min(row + height, rows.end);
    end = evenRows_ > 0 ? std::min(end, roundUp(row + 1, evenRows_)) : end;
    for (int64_t column = columns.begin; column < columns.end; column += width) {
      const Tile tile{call,
                      scratch,
                      given,
                      {row, end},
                      {column, std::min(column + width, columns.end)},
                      (row - rows.begin) * given.pitch,
                      column - columns.begin};
      for (const Pass& pass : passes_.list) {
        run(pass, tile);
      }
    }
    row = end;
  }
}

inline Destination Chain::locate(const Access& access, const Tile& tile) const {
  switch (access.home) {
    case Home::unused:
      return {};
    case Home::slot:
      return {tile.scratch + access.slot * slotBytes_, tile.columns.size() * access.step};
    case Home::given:
      return {const_cast<std::byte*>(tile.given.data) + tile.givenOffset +
                  tile.givenColumns * access.step,
              tile.given.pitch};
    case Home::memory:
      break;
  }
  int64_t offset = tile.rows.begin * access.pitch;
  if (evenRows_ > 0) {
    offset = 0;
    const Loops& loops = rowLoops_[access.operand];
    int64_t turns = tile.rows.begin;
    for (size_t index = loops.size(); index-- > 0; turns /= loops[index].count) {
      offset += turns % loops[index].count * loops[index].steps[0];
    }
  }
  return {tile.call.data[access.operand] + offset + tile.columns.begin * access.step, access.pitch};
}

void Chain::run(const Pass& pass, const Tile& tile) const {
  MapCall map;
  map.rows = tile.rows.size();
  map.columns = tile.columns.size();
  map.result = locate(pass.accesses[Pass::kResult], tile);
  // Whether the rows of every tensor run on into one another, and whether they do but for repeats.
  bool isFlat = map.result.pitch == map.columns * pass.accesses[Pass::kResult].step;
  bool joins = isFlat;
  for (size_t index = 0; index < kMapInputs; ++index) {
    const Access& access = pass.accesses[index];
    const auto [data, pitch] = locate(access, tile);
    map.inputs[index] = {data, pitch, access.step == 0};
    const bool runsOn = pitch == map.columns * access.step;
    isFlat = isFlat && runsOn;
    joins = joins && (runsOn || pitch == 0);
  }
  if (isFlat) {
    map.columns *= std::exchange(map.rows, 1);
  } else if (joins && joinedRows_ > 0 && map.rows >= 2 * joinedRows_) {
    runJoined(pass, map, tile.scratch + passes_.slots * slotBytes_);
  }
  if (map.rows > 0) {
    pass.function(map, pass.parameters);
  }
}

/// Short rows waste lanes, so a row that repeats, such as a scale for each channel, is written out
/// several times. Leaves `map` with the rows that are left over.
void Chain::runJoined(const Pass& pass, MapCall& map, std::byte* scratch) const {
  MapCall joined = map;
  joined.rows /= joinedRows_;
  joined.columns *= joinedRows_;
  const auto widen = [&](auto& wide, auto& rest) {
    wide.pitch *= joinedRows_;
    rest.data += joined.rows * wide.pitch;
  };
  widen(joined.result, map.result);
  for (size_t index = 0; index < kMapInputs; ++index) {
    MapInput& input = joined.inputs[index];
    widen(input, map.inputs[index]);
    if (input.pitch == 0 && !input.repeats) {
      std::byte* copy = scratch + index * kJoinedElements * kLaneBytes;
      const int64_t rowBytes = map.columns * pass.accesses[index].step;
      std::memcpy(copy, input.data, rowBytes);
      // The count of rows is a power of two.
      for (int64_t done = rowBytes; done < joinedRows_ * rowBytes; done *= 2) {
        std::memcpy(copy + done, copy, done);
      }
      input.data = copy;
    }
  }
  map.rows %= joinedRows_;
  pass.function(joined, pass.parameters);
}

}  // namespace quench::kernels::tuned
