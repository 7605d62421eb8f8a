// The loops and memory accesses that microkernels are made of.
//
// The sources of this folder are compiled once for each instruction set, with its flags. So that
// the linker can never pick an AVX-512 copy of a function for a caller on an older CPU, all that
// they define has internal linkage, and they call no function of the standard library.
//
// They are templates over a struct `V` of vector types and primitives, which portable/vectors.h
// describes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/microkernels/common.h"

/// Goes before a loop with a constant count whose array subscripts must become registers.
#define QUENCH_UNROLL _Pragma("GCC unroll 32")

namespace quench::kernels {
namespace {

constexpr int64_t atMost(int64_t value, int64_t limit) { return value < limit ? value : limit; }

/// Makes the compiler forget how `value` came about, and so keep it in a register as it is.
template <class T>
inline void hideFromOptimizer(T& value) {
  asm("" : "+r"(value));
}

template <class T, int kCount>
struct PackOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef T Type __attribute__((vector_size(sizeof(T) * kCount)));
};
/// A compiler vector, for work that needs no particular instruction.
template <class T, int kCount>
using Pack = typename PackOf<T, kCount>::Type;

template <class T>
inline T read(const std::byte* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
inline void write(std::byte* to, T value) {
  __builtin_memcpy(to, &value, sizeof(T));
}

template <class T>
inline const std::byte* bytesOf(const T* address) {
  return reinterpret_cast<const std::byte*>(address);
}

/// Copies fewer than `kLimit` bytes, a power of two, without a call.
template <int kLimit>
inline void copyFew(std::byte* to, const std::byte* from, int64_t count) {
  if constexpr (kLimit > 1) {
    constexpr int kHalf = kLimit / 2;
    if (count & kHalf) {
      __builtin_memcpy(to, from, kHalf);
      to += kHalf;
      from += kHalf;
    }
    copyFew<kHalf>(to, from, count);
  }
}

/// Calls `body(first, count)` for whole steps, where `count` is a constant, and then for the rest.
template <int kStep, class Body>
inline void forEachStep(int64_t length, Body body) {
  int64_t first = 0;
  for (; first + kStep <= length; first += kStep) {
    body(first, kStep);
  }
  if (first < length) {
    body(first, length - first);
  }
}

/// Calls `body.operator()<kSize>()` with the largest power of two within `kLimit` and `length`.
template <int kLimit, class Body>
inline void withChunkSize(int64_t length, Body body) {
  if constexpr (kLimit > 1) {
    if (length < kLimit) {
      withChunkSize<kLimit / 2>(length, body);
      return;
    }
  }
  body.template operator()<kLimit>();
}

/// Covers `length` with whole chunks, the last of which may overlap the one before it.
template <int kSize, class Body>
inline void forEachChunk(int64_t length, Body body) {
  for (int64_t first = 0; first + kSize < length; first += kSize) {
    body(first);
  }
  body(length - kSize);
}

}  // namespace
}  // namespace quench::kernels
