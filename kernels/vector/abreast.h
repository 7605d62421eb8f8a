// Several vectors that act as one. A formula such as `exponential` is one long chain of dependent
// operations, more than a core's scheduler can look past to find the next vector's. On this type
// the chains are issued side by side.
#pragma once

#include "kernels/vector/loops.h"

namespace quench::kernels {
namespace {

template <class Floats, int kCount>
struct Abreast {
  Floats parts[kCount];

  Abreast() = default;
  explicit Abreast(float value) : Abreast(each([&](int) { return Floats(value); })) {}

  /// The vectors `function(0)`, `function(1)` and so on.
  template <class Function>
  static Abreast each(Function function) {
    Abreast result;
    QUENCH_UNROLL
    for (int index = 0; index < kCount; ++index) {
      result.parts[index] = function(index);
    }
    return result;
  }
  Floats operator[](int index) const { return parts[index]; }

  friend Abreast operator+(Abreast a, Abreast b) {
    return each([&](int i) { return a[i] + b[i]; });
  }
  friend Abreast operator-(Abreast a, Abreast b) {
    return each([&](int i) { return a[i] - b[i]; });
  }
  friend Abreast operator*(Abreast a, Abreast b) {
    return each([&](int i) { return a[i] * b[i]; });
  }
  friend Abreast operator/(Abreast a, Abreast b) {
    return each([&](int i) { return a[i] / b[i]; });
  }
  friend Abreast lesser(Abreast a, Abreast b) {
    return each([&](int i) { return lesser(a[i], b[i]); });
  }
  friend Abreast greater(Abreast a, Abreast b) {
    return each([&](int i) { return greater(a[i], b[i]); });
  }
  friend Abreast ifLess(Abreast a, Abreast b, Abreast then, Abreast otherwise) {
    return each([&](int i) { return ifLess(a[i], b[i], then[i], otherwise[i]); });
  }
  friend Abreast multiplyAdd(Abreast a, Abreast b, Abreast c) {
    return each([&](int i) { return multiplyAdd(a[i], b[i], c[i]); });
  }
  friend Abreast magnitude(Abreast x) {
    return each([&](int i) { return magnitude(x[i]); });
  }
  friend Abreast squareRoot(Abreast x) {
    return each([&](int i) { return squareRoot(x[i]); });
  }
  friend Abreast roundToEven(Abreast x) {
    return each([&](int i) { return roundToEven(x[i]); });
  }
  friend Abreast timesPowerOfTwo(Abreast x, Abreast n) {
    return each([&](int i) { return timesPowerOfTwo(x[i], n[i]); });
  }
};

}  // namespace
}  // namespace quench::kernels
