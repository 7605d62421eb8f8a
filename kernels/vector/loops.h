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
#ifdef QUENCH_EMULATED_AS
#define QUENCH_UNROLL
#else
#define QUENCH_UNROLL _Pragma("GCC unroll 32")
#endif

namespace quench::kernels {
namespace {

constexpr int64_t atMost(int64_t value, int64_t limit) { return value < limit ? value : limit; }

/// A mask of the bits below `count`, which may be any number. It stops at 32 bits.
constexpr uint64_t bitsBelow(int64_t count) {
  return count <= 0 ? 0 : (uint64_t{1} << atMost(count, 32)) - 1;
}

/// Makes the compiler forget how `value` came about, and so keep it in a register as it is.
template <class T>
inline void hideFromOptimizer(T& value) {
  if constexpr (sizeof(T) <= sizeof(int64_t)) {  // NOLINT(bugprone-branch-clone)
    asm("" : "+r"(value));
  } else {
#ifdef __AVX2__
    asm("" : "+v"(value));
#elif defined(__aarch64__)
    T copy = value;  // Or GCC keeps the whole array that holds it in memory.
    asm("" : "+w"(copy));
    value = copy;
#endif
  }
}

/// Also keeps what computes `value` from moving out of its loop, or down past a branch.
template <class T>
inline void pinHere(T& value) {
  if constexpr (requires { value.lanes; }) {
    pinHere(value.lanes);
  } else if constexpr (sizeof(T) <= sizeof(int64_t)) {  // NOLINT(bugprone-branch-clone)
    asm volatile("" : "+r"(value));
  } else {
#ifdef __AVX2__
    asm volatile("" : "+v"(value));
#elif defined(__aarch64__)
    T copy = value;
    asm volatile("" : "+w"(copy));
    value = copy;
#endif
  }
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

/// Fewer than eight, with zeros above them.
inline int64_t loadFewBytes(const std::byte* from, int64_t count) {
  uint64_t bytes = count & 1 ? read<uint8_t>(from + (count & 6)) : 0;
  bytes = count & 2 ? bytes << 16 | read<uint16_t>(from + (count & 4)) : bytes;
  return static_cast<int64_t>(count & 4 ? bytes << 32 | read<uint32_t>(from) : bytes);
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

/// Calls `body(row, column)` in row-major order, unrolled.
template <int kRows, int kColumns, class Body>
inline void forEachOfTile(Body body) {
  QUENCH_UNROLL
  for (int row = 0; row < kRows; ++row) {
    QUENCH_UNROLL
    for (int column = 0; column < kColumns; ++column) {
      body(row, column);
    }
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
