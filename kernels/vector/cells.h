// The gates of the recurrent cells, with a unit to each lane. A step waits for the one before it,
// so in a small cell all that counts is latency.
#pragma once

#include "kernels/elementary.h"
#include "kernels/microkernels/sequences.h"
#include "kernels/vector/loops.h"

namespace quench::kernels {
namespace {

template <class Floats>
[[gnu::flatten, gnu::noinline]] Floats applyCellFunction(const CellFunction& function, Floats x) {
  return activation(function.kind, x, Floats(function.alpha), Floats(function.beta));
}

/// One vector of units, in one entry of the batch.
template <class V>
struct Units {
  using Floats = typename V::Floats;

  const CellCall& call;
  int64_t row;
  /// In bytes from the first unit.
  int64_t offset;
  int64_t count;

  Floats load(Source source, int64_t start = 0) const {
    return V::loadFloats(source.data + row * source.pitch + start + offset, count);
  }
  void store(int result, Floats value) const {
    V::store(call.results[result].data + row * call.results[result].pitch + offset, value, count);
  }
  Floats input(int gate) const { return load(call.input, gate * call.units * kLaneBytes); }
  Floats recurrence(int gate) const { return load(call.recurrence, gate * call.gateStep); }
  Floats total(int gate) const { return input(gate) + recurrence(gate); }

  Floats clipped(Floats x) const {
    return call.clip > 0 ? clampTo(x, Floats(-call.clip), Floats(call.clip)) : x;
  }
  Floats gate(Floats x) const { return applyCellFunction(call.gate, clipped(x)); }
  Floats candidate(Floats x) const { return applyCellFunction(call.candidate, clipped(x)); }
  Floats gateWithPeephole(int index, Floats cell) const {
    const Floats sum = total(index);
    return gate(call.peepholes
                    ? sum + load({call.peepholes, 0}, index * call.units * kLaneBytes) * cell
                    : sum);
  }
};

template <class V, class Body>
inline void forEachUnits(const CellCall& call, Body body) {
  for (int64_t row = 0; row < call.rows; ++row) {
    for (int64_t unit = 0; unit < call.units; unit += V::kLanes) {
      body(Units<V>{call, row, unit * kLaneBytes, atMost(call.units - unit, V::kLanes)});
    }
  }
}

template <class V>
void rnnStep(const CellCall& __restrict call) {
  forEachUnits<V>(call,
                  [](const Units<V>& units) { units.store(0, units.candidate(units.total(0))); });
}

template <class V>
void gruReset(const CellCall& __restrict call) {
  forEachUnits<V>(call, [&](const Units<V>& units) {
    const auto reset = units.gate(units.total(1));
    units.store(0, reset * units.load(call.states[0]));
    units.store(1, reset);
  });
}

template <class V>
void gruStep(const CellCall& __restrict call) {
  using Floats = typename V::Floats;
  forEachUnits<V>(call, [&](const Units<V>& units) {
    Floats feedback = units.recurrence(2);
    if (call.linearBeforeReset) {
      const Floats reset = units.gate(units.total(1));
      units.store(1, reset);
      feedback = reset * feedback;
    }
    const Floats update = units.gate(units.total(0));
    const Floats candidate = units.candidate(units.input(2) + feedback);
    units.store(0, (Floats(1.0F) - update) * candidate + update * units.load(call.states[0]));
  });
}

template <class V>
void lstmStep(const CellCall& __restrict call) {
  using Floats = typename V::Floats;
  forEachUnits<V>(call, [&](const Units<V>& units) {
    const Floats cell = units.load(call.states[1]);
    const Floats admit = units.gateWithPeephole(0, cell);
    const Floats keep = call.coupled ? Floats(1.0F) - admit : units.gateWithPeephole(2, cell);
    const Floats next = keep * cell + admit * units.candidate(units.total(3));
    units.store(0, units.gateWithPeephole(1, next) * applyCellFunction(call.output, next));
    units.store(1, next);
  });
}

}  // namespace
}  // namespace quench::kernels
