// Quench's own exp, tanh, erf and log, and the activations built on them.
//
// Maths libraries differ in their last bits, and a last bit can flip a later rounding. These use
// only operations that IEEE 754 fixes, and are templates over the lane type, so that a scalar and a
// vector of any width give the same values. A vector type supplies construction from a float, the
// arithmetic operators, and its own overloads of the primitives below.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>

#include "ops/op.h"

namespace quench::kernels {

//===-- Primitives ----------------------------------------------------------------------------===//

template <std::floating_point T>
T multiplyAdd(T a, T b, T c) {
  return std::fma(a, b, c);
}
/// Like x86's min and max, these two give `b` if either operand is NaN.
template <std::floating_point T>
T lesser(T a, T b) {
  return a < b ? a : b;
}
template <std::floating_point T>
T greater(T a, T b) {
  return a > b ? a : b;
}
template <std::floating_point T>
T ifLess(T a, T b, T then, T otherwise) {
  return a < b ? then : otherwise;
}
template <std::floating_point T>
T magnitude(T x) {
  return std::fabs(x);
}
template <std::floating_point T>
T roundToEven(T x) {
  return std::nearbyint(x);
}
template <std::floating_point T>
T squareRoot(T x) {
  return std::sqrt(x);
}
/// `n` is a whole number in -125..128, or NaN together with `x`.
inline float timesPowerOfTwo(float x, float n) {
  return std::isnan(n) ? x : std::ldexp(x, static_cast<int>(n));
}

//===-- Functions -----------------------------------------------------------------------------===//

/// The coefficients go from the highest power down.
template <class V, class... Coefficients>
[[gnu::always_inline]] inline V polynomial(V x, float highest, Coefficients... rest) {
  V sum(highest);
  ((sum = multiplyAdd(sum, x, V(rest))), ...);
  return sum;
}

/// Passes NaN through.
template <class V>
[[gnu::always_inline]] inline V clampTo(V x, V low, V high) {
  return lesser(high, greater(low, x));
}

// ln 2 in two parts, the first so short that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.12194440e-4F;

/// Within 3 units in the last place. Below -86.5, near the least normal number, it gives 0.
template <class V>
[[gnu::always_inline]] inline V exponential(V x) {
  const V lowest(-86.5F);
  const V limited = clampTo(x, lowest, V(88.8F));
  // A float of this size has no fraction, so adding it rounds.
  const V shift(0x1.8p23F);
  const V n = multiplyAdd(limited, V(1.44269504F), shift) - shift;
  const V r = multiplyAdd(n, V(-kLn2Low), multiplyAdd(n, V(-kLn2High), limited));
  // Fitted for the least relative error where |r| is at most ln 2 / 2.
  const V power =
      polynomial(r, 0.008289624F, 0.04189816F, 0.16667649F, 0.49999148F, 0.9999997F, 1.0F);
  return ifLess(x, lowest, V(0.0F), timesPowerOfTwo(power, n));
}

/// log((1 + s) / (1 - s)), for |s| up to 1/3.
template <class V>
[[gnu::always_inline]] inline V logOfRatio(V s) {
  return s * polynomial(s * s, 2.0F / 15, 2.0F / 13, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5,
                        2.0F / 3, 2.0F);
}

inline float logarithm(float x) {
  if (!(x > 0) || std::isinf(x)) {
    return std::log(x);  // Zero, negative, infinite or NaN: the standard fixes all of these.
  }
  int exponent = 0;
  float fraction = std::frexp(x, &exponent);
  if (fraction < 0.70710678F) {
    fraction *= 2;
    --exponent;
  }
  const auto n = static_cast<float>(exponent);
  const float rest = logOfRatio((fraction - 1) / (fraction + 1));
  return multiplyAdd(n, kLn2High, multiplyAdd(n, kLn2Low, rest));
}

/// A quotient of polynomials, fitted for the least relative error up to 9, where it has reached 1.
template <class V>
[[gnu::always_inline]] inline V hyperbolicTangent(V x) {
  const V limited = clampTo(x, V(-9.0F), V(9.0F));
  const V square = limited * limited;
  const V numerator =
      polynomial(square, 1.3419704e-8F, 2.0661237e-5F, 0.0034989915F, 0.13383977F, 1.0F);
  const V denominator =
      polynomial(square, 7.804714e-7F, 0.0003291033F, 0.02589019F, 0.46717298F, 1.0F);
  return clampTo(limited * numerator / denominator, V(-1.0F), V(1.0F));
}

/// Taylor's series near zero, and elsewhere formula 7.1.26 of Abramowitz and Stegun.
template <class V>
[[gnu::always_inline]] inline V errorFunction(V x) {
  const V zero(0.0F);
  const V one(1.0F);
  const V square = x * x;
  const V series = x * V(1.12837917F) *
                   polynomial(square, -1.0F / 1320, 1.0F / 216, -1.0F / 42, 0.1F, -1.0F / 3, 1.0F);
  const V t = one / multiplyAdd(magnitude(x), V(0.3275911F), one);
  const V tail =
      t * exponential(zero - square) *
      polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F);
  return ifLess(magnitude(x), V(0.5F), series, ifLess(x, zero, tail - one, one - tail));
}

/// `x Φ(x)`, as `max(x, 0) - |x| Φ(-|x|)`. The fourth root of that tail is nearly a polynomial,
/// fitted for the least error in the result, so there is no exponential and no division. From 5.5
/// on, the second term is below 1.1e-7 and is left out.
template <class V>
[[gnu::always_inline]] inline V gaussianUnit(V x) {
  const V zero(0.0F);
  const V distance = ifLess(magnitude(x), V(5.5F), magnitude(x), zero);
  const V root = polynomial(distance, -3.2962841e-6F, 5.6855253e-5F, -0.00029810626F, -6.357158e-5F,
                            0.0038423499F, 0.0046089985F, -0.050180845F, -0.1677366F, 0.8408965F);
  const V square = root * root;
  return multiplyAdd(distance * V(-1.0F), square * square, greater(zero, x));
}

// No integer depends on the last bits of f64 results, so they come from the maths library.
inline double exponential(double x) { return std::exp(x); }
inline double logarithm(double x) { return std::log(x); }
inline double hyperbolicTangent(double x) { return std::tanh(x); }
inline double errorFunction(double x) { return std::erf(x); }
inline double gaussianUnit(double x) { return x / 2 * std::erfc(x / -std::numbers::sqrt2); }

//===-- Activations ---------------------------------------------------------------------------===//

/// Whether `activation` computes this kind. The others are scalar only.
constexpr bool isActivation(ops::UnaryKind kind) {
  using enum ops::UnaryKind;
  return kind == abs || kind == neg || kind == clamp || kind == round || kind == sqrt ||
         kind == reciprocal || kind == exp || kind == tanh || kind == erf || kind == sigmoid ||
         kind == silu || kind == gelu || kind == gelu_tanh || kind == softplus || kind == elu ||
         kind == leaky_relu || kind == hard_sigmoid || kind == hard_swish;
}

/// With a constant `kind`, inlining leaves only that kind's formula.
template <class V>
[[gnu::always_inline]] inline V activation(ops::UnaryKind kind, V x, V alpha, V beta) {
  using enum ops::UnaryKind;
  const V zero(0.0F);
  const V half(0.5F);
  const V one(1.0F);
  switch (kind) {
    case abs:
      return magnitude(x);
    case neg:
      return x * V(-1.0F);
    case clamp:
      return clampTo(x, alpha, beta);
    case round:
      return roundToEven(x);
    case sqrt:
      return squareRoot(x);
    case reciprocal:
      return one / x;
    case exp:
      return exponential(x);
    case tanh:
      return hyperbolicTangent(x);
    case erf:
      return errorFunction(x);
    case sigmoid:
      return one / (one + exponential(zero - x));
    case silu:
      return x / (one + exponential(zero - x));
    case gelu:
      return gaussianUnit(x);
    case gelu_tanh:
      // (1 + tanh u) / 2 is sigmoid(2u), and here -2u is x times this polynomial.
      return x / (one + exponential(x * polynomial(x * x, -0.0713548163F, -1.59576912F)));
    case softplus: {
      const V small = exponential(zero - magnitude(x));
      return greater(zero, x) + logOfRatio(small / (small + V(2.0F)));
    }
    case elu:
      return ifLess(x, zero, alpha * (exponential(x) - one), x);
    case leaky_relu:
      return ifLess(x, zero, alpha * x, x);
    case hard_sigmoid:
      return clampTo(multiplyAdd(x, alpha, beta), zero, one);
    case hard_swish:
      return x * clampTo(multiplyAdd(x, V(1.0F / 6), half), zero, one);
    default:
      return x;
  }
}

}  // namespace quench::kernels
