// Expands and surveys packed weights. All of it runs at the speed of memory, so it is written in
// compiler vectors and left to the compiler.
#include "kernels/microkernels/weights.h"

#include "kernels/vector/target.h"
#include "ops/bounded_groups.h"

namespace quench::kernels {
namespace {

constexpr int kLanes = Target::kLanes;
constexpr int kBytes = Target::kBytes;
constexpr int kLineVectors = kOutputBlock / kLanes;

using Ints = Pack<int32_t, kLanes>;
using Words = Pack<int16_t, 2 * kLanes>;
using UnsignedWords = Pack<uint16_t, 2 * kLanes>;

template <class Body>
inline void forEachVectorOfLine(Body body) {
  QUENCH_UNROLL
  for (int vector = 0; vector < kLineVectors; ++vector) {
    body(vector);
  }
}

inline Ints loadCodes(const std::byte* step, int vector) {
  return Ints(Target::loadWidened(step + vector * kLanes, kLanes));
}

inline void storeScaled(const ExpansionCall& call, Ints weights, std::byte* line, int vector) {
  const auto scale = Target::loadFloats(bytesOf(call.scales + vector * kLanes), kLanes);
  Target::store(line + vector * kBytes, Target::toFloats(Target::Ints(weights)) * scale, kLanes);
}

void halvesToFloats(const ExpansionCall& __restrict call) {
  for (int64_t at = 0; at < call.taps * call.steps * kLineBytes; at += kBytes) {
    Target::store(call.result + at, Target::loadHalves(call.codes + at / 2, kLanes), kLanes);
  }
}

void bytesToFloats(const ExpansionCall& __restrict call) {
  for (int64_t step = 0; step < call.taps * call.steps; ++step) {
    forEachVectorOfLine([&](int vector) {
      storeScaled(call, loadCodes(call.codes + step * kOutputBlock, vector),
                  call.result + step * kLineBytes, vector);
    });
  }
}

/// Calls `expand(codes, shift, line, vector)` for each vector of each step, where `expand` is what
/// `prepare(multipliers, vector)` gave for its run and `shift` is the position of its four bits.
template <int kStepBytes, class Prepare>
inline void forEachNibbles(const ExpansionCall& call, Prepare prepare) {
  const std::byte* multipliers = call.multipliers;
  for (int64_t tap = 0; tap < call.taps; ++tap) {
    const std::byte* codes = call.codes + tap * ((call.steps + 1) / 2) * kStepBytes;
    std::byte* lines = call.result + tap * call.steps * kLineBytes;
    for (int64_t first = 0; first < call.steps; first += call.stepsPerMultiplier) {
      const int64_t end = atMost(first + call.stepsPerMultiplier, call.steps);
      forEachVectorOfLine([&](int vector) {
        const auto expand = prepare(multipliers, vector);
        for (int64_t step = first; step < end; step += 2) {
          const std::byte* pair = codes + (step >> 1) * kStepBytes;
          expand(pair, 0, lines + step * kLineBytes);
          if (step + 1 < end) {
            expand(pair, 4, lines + (step + 1) * kLineBytes);
          }
        }
      });
      multipliers += kOutputBlock;
    }
  }
}

/// Only the low byte of a product counts, so a multiplication of words is enough.
void nibblesToFloats(const ExpansionCall& __restrict call) {
  forEachNibbles<kOutputBlock>(call, [&](const std::byte* multipliers, int vector) {
    const auto multiplier = UnsignedWords(loadCodes(multipliers, vector));
    return [=, &call](const std::byte* pair, int shift, std::byte* line) {
      const Ints code = Ints(Target::Ints(loadCodes(pair, vector)) << (28 - shift)) >> 28;
      const auto product = Target::Ints(UnsignedWords(code) * multiplier);
      storeScaled(call, Ints(product << 24) >> 24, line, vector);
    };
  });
}

/// Flipping its top bit makes a code `code + 8`, which needs no sign.
void nibblesToBytes(const ExpansionCall& __restrict call) {
  using Bytes = Pack<uint8_t, kBytes>;
  forEachNibbles<kLineBytes>(call, [&](const std::byte* multipliers, int vector) {
    const auto spread = (Target::Ints(loadCodes(multipliers, vector)) & 0xFF) * 0x01010101;
    const UnsignedWords multiplier = UnsignedWords(spread) & 0xFF;
    const Bytes excess = Bytes(spread) << 3;
    return [=](const std::byte* pair, int shift, std::byte* line) {
      const UnsignedWords raised = (read<UnsignedWords>(pair + vector * kBytes) ^ 0x8888) >> shift;
      const UnsignedWords products =
          ((raised & 0x000F) * multiplier & 0xFF) | (raised & 0x0F00) * multiplier;
      write(line + vector * kBytes, Bytes(products) - excess);
    };
  });
}

void bytesToWords(Lines lines, std::byte* result) {
  for (int64_t at = 0; at < lines.count * kLineBytes; at += kLineBytes) {
    Target::Ints words[2][kLineVectors];
    forEachVectorOfLine([&](int vector) {
      words[0][vector] = Target::widenWeights(lines.data + at + vector * kBytes, 0);
      words[1][vector] = Target::widenWeights(lines.data + at + vector * kBytes, 1);
    });
    __builtin_memcpy(result + 2 * at, words, sizeof(words));
  }
}

/// The weights at even and at odd positions, each in the word that it shares with the other.
struct Widened {
  Words even;
  Words odd;

  explicit Widened(const std::byte* from)
      : even(Words(read<UnsignedWords>(from) << 8) >> 8), odd(read<Words>(from) >> 8) {}
};

/// `term` gives the two words that a vector of weights adds to each lane.
template <class Term>
inline void sumWords(Lines lines, uint32_t* totals, Term term) {
  const auto ones = Target::splat(0x00010001);
  Target::Ints sums[kLineVectors];
  __builtin_memcpy(sums, totals, sizeof(sums));
  for (int64_t line = 0; line < lines.count; ++line) {
    forEachVectorOfLine([&](int vector) {
      const Words words = term(Widened(lines.data + line * kLineBytes + vector * kBytes));
      sums[vector] = Target::dotWords(sums[vector], Target::Ints(words), ones);
    });
  }
  __builtin_memcpy(totals, sums, sizeof(sums));
}

inline Words positivePart(Words x) { return x > 0 ? x : Words{}; }

void sumWeights(Lines lines, uint32_t* totals) {
  sumWords(lines, totals, [](Widened weights) { return weights.even + weights.odd; });
}

void sumMagnitudes(Lines lines, uint32_t* totals) {
  const auto magnitude = [](Words x) { return x < 0 ? -x : x; };
  sumWords(lines, totals,
           [&](Widened weights) { return magnitude(weights.even) + magnitude(weights.odd); });
}

void sumPairs(Lines lines, uint32_t* totals) {
  forEachVectorOfLine([&](int vector) {
    auto sum = read<Target::Ints>(bytesOf(totals + vector * kLanes));
    for (int64_t line = 0; line < lines.count; ++line) {
      const std::byte* from = lines.data + line * kLineBytes + vector * kBytes;
      sum = Target::dotWords(sum, Target::widenWeights(from, 0), Target::widenWeights(from, 1));
    }
    __builtin_memcpy(totals + vector * kLanes, &sum, sizeof(sum));
  });
}

bool isBounded(Lines lines, int64_t runLines) {
  Words highest{};
  for (int64_t first = 0; first < lines.count; first += runLines) {
    forEachVectorOfLine([&](int vector) {
      Words positive{};
      Words negative{};
      for (int64_t line = first; line < first + runLines; ++line) {
        const Widened weights(lines.data + line * kLineBytes + vector * kBytes);
        positive += positivePart(weights.even) + positivePart(weights.odd);
        negative += positivePart(-weights.even) + positivePart(-weights.odd);
      }
      highest = positive > highest ? positive : highest;
      highest = negative > highest ? negative : highest;
    });
  }
  bool isWithin = true;
  for (int word = 0; word < 2 * kLanes; ++word) {
    isWithin &= highest[word] <= ops::kGroupBound;
  }
  return isWithin;
}

}  // namespace

template <>
void installWeights<kTarget>(WeightKernels& table) {
  table = {halvesToFloats, bytesToFloats, nibblesToFloats, nibblesToBytes, bytesToWords,
           sumWeights,     sumMagnitudes, sumPairs,        isBounded};
}

}  // namespace quench::kernels
