// Stands in for the compiler's header, so that the source of x86 kernels runs on any CPU. SIMDe has
// the arithmetic and the shuffles. The loads, stores and conversions that it lacks are below.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>
#include <simde/x86/fma.h>

namespace quench::testing::emulation {
namespace {

/// Copies the elements that the mask selects, and touches no others.
template <int kElementBytes, int kBytes>
void copyMasked(void* to, const void* from, uint64_t mask) {
  for (int at = 0; at < kBytes; at += kElementBytes, mask >>= 1) {
    if (mask & 1) {
      std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, kElementBytes);
    }
  }
}

template <class Vector, int kElementBytes>
Vector loadMasked(uint64_t mask, const void* from) {
  Vector vector{};
  copyMasked<kElementBytes, sizeof(Vector)>(&vector, from, mask);
  return vector;
}

template <int kElementBytes, class Vector>
void storeMasked(void* to, uint64_t mask, Vector vector) {
  copyMasked<kElementBytes, sizeof(Vector)>(to, &vector, mask);
}

/// Converts each element, and fills the rest of the result with zeros.
template <class Result, class From, class To, class Vector>
Result convert(Vector vector, To (*each)(From) = [](From x) { return static_cast<To>(x); }) {
  From from[sizeof(Vector) / sizeof(From)];
  To to[sizeof(Result) / sizeof(To)] = {};
  std::memcpy(from, &vector, sizeof(from));
  for (size_t index = 0; index < sizeof(from) / sizeof(From); ++index) {
    to[index] = each(from[index]);
  }
  return __builtin_bit_cast(Result, to);
}

/// What is out of range, or NaN, becomes the lowest integer.
inline int32_t roundToInteger(float x) {
  return x >= -0x1p31F && x < 0x1p31F ? static_cast<int32_t>(std::nearbyint(x)) : INT32_MIN;
}

inline float widenHalf(uint16_t bits) {
  return simde_float16_to_float32(simde_uint16_as_float16(bits));
}

}  // namespace
}  // namespace quench::testing::emulation

// NOLINTBEGIN(bugprone-reserved-identifier): these are the compiler's names.
#define QUENCH_EMULATED ::quench::testing::emulation
#define _mm_maskz_loadu_epi8 QUENCH_EMULATED::loadMasked<__m128i, 1>
#define _mm256_maskz_loadu_epi8 QUENCH_EMULATED::loadMasked<__m256i, 1>
#define _mm256_maskz_loadu_epi16 QUENCH_EMULATED::loadMasked<__m256i, 2>
#define _mm512_maskz_loadu_ps QUENCH_EMULATED::loadMasked<__m512, 4>
#define _mm_mask_storeu_epi8 QUENCH_EMULATED::storeMasked<1>
#define _mm256_mask_storeu_epi8 QUENCH_EMULATED::storeMasked<1>
#define _mm512_mask_storeu_epi8 QUENCH_EMULATED::storeMasked<1>
#define _mm512_mask_storeu_ps QUENCH_EMULATED::storeMasked<4>
#define _mm512_zextsi128_si512 QUENCH_EMULATED::convert<__m512i, int64_t, int64_t>
#define _mm512_zextsi256_si512 QUENCH_EMULATED::convert<__m512i, int64_t, int64_t>
#define _mm512_cvtepi8_epi32 QUENCH_EMULATED::convert<__m512i, int8_t, int32_t>
#define _mm512_cvtepu16_epi32 QUENCH_EMULATED::convert<__m512i, uint16_t, int32_t>
#define _mm512_cvtepi32_ps QUENCH_EMULATED::convert<__m512, int32_t, float>
#define _mm512_cvtps_epi32(x) QUENCH_EMULATED::convert<__m512i>(x, QUENCH_EMULATED::roundToInteger)
#define _mm512_cvtph_ps(x) QUENCH_EMULATED::convert<__m512>(x, QUENCH_EMULATED::widenHalf)
#ifndef _CMP_LT_OQ
#define _CMP_LT_OQ SIMDE_CMP_LT_OQ
#define _CMP_UNORD_Q SIMDE_CMP_UNORD_Q
#endif
#ifndef _MM_FROUND_NO_EXC
#define _MM_FROUND_NO_EXC SIMDE_MM_FROUND_NO_EXC
#endif
// AVX-VNNI has the operations of AVX-512 VNNI under other names.
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm256_dpwssd_avx_epi32 simde_mm256_dpwssd_epi32
// NOLINTEND(bugprone-reserved-identifier)
