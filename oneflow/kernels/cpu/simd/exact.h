#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "oneflow/kernels/cpu/simd/vector.h"

// The part of the vector math that needs no approximation: signs, square roots and rounding to integers.
namespace oneflow::kernels::ONEFLOW_ISA::math {

using Floats = Vec<float>;
using Doubles = Vec<double>;

template <class V>
concept RealVector = std::same_as<V, Floats> || std::same_as<V, Doubles>;

// What comparing two V gives: integers as wide as its lanes.
template <class V>
using BitsOf = decltype(V{} < V{});

template <RealVector V>
inline BitsOf<V> bits_of(V x) {
  return std::bit_cast<BitsOf<V>>(x);
}

template <RealVector V>
inline BitsOf<V> sign_bit(V x) {
  return bits_of(x) & bits_of(-V{});
}

template <RealVector V>
inline V abs(V x) {
  return std::bit_cast<V>(bits_of(x) & ~bits_of(-V{}));
}

template <RealVector V>
inline V copysign(V magnitude, V sign) {
  return std::bit_cast<V>(bits_of(abs(magnitude)) | sign_bit(sign));
}

#ifdef __AVX512F__
// The unmasked intrinsics of GCC 12 trip its own -Wuninitialized.
inline constexpr __mmask16 kAllFloats = 0xFFFF;
inline constexpr __mmask8 kAllDoubles = 0xFF;
inline Floats sqrt(Floats x) { return _mm512_maskz_sqrt_ps(kAllFloats, x); }
inline Doubles sqrt(Doubles x) { return _mm512_maskz_sqrt_pd(kAllDoubles, x); }
inline Floats rint(Floats x) { return _mm512_maskz_roundscale_ps(kAllFloats, x, _MM_FROUND_TO_NEAREST_INT); }
#elif defined(__AVX2__)
inline Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
inline Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
inline Floats rint(Floats x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT); }
#elif defined(__SSE2__)
inline Floats sqrt(Floats x) { return _mm_sqrt_ps(x); }
inline Doubles sqrt(Doubles x) { return _mm_sqrt_pd(x); }
#else
template <RealVector V>
inline V sqrt(V x) {
  for (int64_t lane = 0; lane < kLanes<LaneOf<V>>; ++lane) x[lane] = std::sqrt(x[lane]);
  return x;
}
#endif

template <RealVector V>
inline V rint(V x) {
  constexpr auto kNoFraction = 1 / std::numeric_limits<LaneOf<V>>::epsilon();  // from here on, all are integers
  return abs(x) < kNoFraction ? copysign((abs(x) + kNoFraction) - kNoFraction, x) : x;
}

template <RealVector V>
inline V floor(V x) {
  const V nearest = rint(x);
  return nearest > x ? nearest - 1 : nearest;
}

template <RealVector V>
inline V ceil(V x) {
  return -floor(-x);
}

template <RealVector V>
inline V trunc(V x) {
  return copysign(floor(abs(x)), x);
}

}  // namespace oneflow::kernels::ONEFLOW_ISA::math
