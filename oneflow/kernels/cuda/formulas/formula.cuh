#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "oneflow/kernels/cuda/builtins.cuh"
#include "oneflow/kernels/portable/fault.cuh"
#include "oneflow/kernels/portable/special_functions.h"
#include "oneflow/kernels/series.cuh"

// What the generated `map` and `reduce` formulas are made of. It is the vocabulary of cpu/formula.h, with V a single
// number, so both devices compile the same text.
namespace oneflow::cuda {

// An infinite constant stands for the integers' extreme.
template <class V>
V constant(double value) {
  if constexpr (std::is_integral_v<V>) {
    if (value == std::numeric_limits<double>::infinity()) return std::numeric_limits<V>::max();
    if (value == -std::numeric_limits<double>::infinity()) return std::numeric_limits<V>::min();
  }
  return static_cast<V>(value);
}

// Formulas take nothing but numbers. So in a kernel that divides integers, each thread first puts the fault here.
inline kernels::Fault& division_by_zero() {
  __shared__ kernels::Fault fault;
  return fault;
}

namespace math {

// clang-format off
using std::acos, std::asin, std::atan, std::atan2, std::copysign, std::cos, std::erf, std::erfc, std::exp, std::exp2,
      std::expm1, std::lgamma, std::log, std::log10, std::log1p, std::log2, std::sin, std::sqrt, std::tan, std::tanh;

template <class V> V floor(V x) { if constexpr (std::is_integral_v<V>) return x; else return std::floor(x); }
template <class V> V ceil(V x) { if constexpr (std::is_integral_v<V>) return x; else return std::ceil(x); }
template <class V> V trunc(V x) { if constexpr (std::is_integral_v<V>) return x; else return std::trunc(x); }
template <class V> V rint(V x) { if constexpr (std::is_integral_v<V>) return x; else return std::rint(x); }

template <class V> V erfinv(V x) { return static_cast<V>(kernels::special::erfinv(x)); }
template <class V> V digamma(V x) { return static_cast<V>(kernels::special::digamma(x)); }
template <class V> V zeta(V s, V q) { return static_cast<V>(kernels::special::zeta(s, q)); }
template <class V> V gcd(V a, V b) { return kernels::series::gcd(a, b); }
template <class V> V scaled_bessel(V order, V x) { return static_cast<V>(kernels::series::scaled_bessel(order, x)); }
template <class V> V poisson_quantile(V level, V rate) { return static_cast<V>(kernels::series::poisson_quantile(level, rate)); }
// clang-format on

// Unsigned arithmetic wraps, whatever the compiler assumes.
template <class V>
V negated(V x) {
  return static_cast<V>(0 - static_cast<std::make_unsigned_t<V>>(x));
}

template <class V>
V abs(V x) {
  if constexpr (std::is_integral_v<V>) {
    return x < 0 ? negated(x) : x;
  } else {
    return std::abs(x);
  }
}

// Integers divide towards zero.
template <class V>
V divide(V a, V b) {
  if constexpr (std::is_integral_v<V>) {
    if (!division_by_zero().check(b != 0)) return 0;
    if (b == -1) return negated(a);
  }
  return a / b;
}

template <class V>
V fmod(V a, V b) {
  if constexpr (std::is_integral_v<V>) {
    return division_by_zero().check(b != 0) && b != -1 ? a % b : 0;
  } else {
    return std::fmod(a, b);
  }
}

template <class V>
V pow(V base, V exponent) {
  if constexpr (std::is_integral_v<V>) {
    std::make_unsigned_t<V> result = exponent < 0 && abs(base) != 1 ? 0 : 1;
    std::make_unsigned_t<V> factor = base;
    for (V left = abs(exponent); left > 0; left >>= 1, factor *= factor) {
      if ((left & 1) != 0) result *= factor;
    }
    return static_cast<V>(result);
  } else {
    return std::pow(base, exponent);
  }
}

// A count that is negative or too large shifts every bit out.
template <class V>
V shift_left(V x, V count) {
  constexpr V kLast = 8 * sizeof(V) - 1;
  return (count & ~kLast) == 0 ? x << count : 0;
}

template <class V>
V shift_right(V x, V count) {
  constexpr V kLast = 8 * sizeof(V) - 1;
  return x >> ((count & ~kLast) == 0 ? count : kLast);
}

}  // namespace math
}  // namespace oneflow::cuda
