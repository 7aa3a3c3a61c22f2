#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "oneflow/kernels/cpu/simd/arcs.h"
#include "oneflow/kernels/cpu/simd/erf.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/cpu/simd/special.h"
#include "oneflow/kernels/cpu/simd/vector.h"
#include "oneflow/kernels/loops.h"

// What the generated `map` and `reduce` formulas are made of, and the loops that run them.
namespace oneflow::kernels::ONEFLOW_ISA {

// Formulas compute on vectors, except in the loops for narrow dtypes, where they get one element at a time.
template <class V>
struct ElementIn {
  using Type = V;
};
template <class V>
  requires requires { typename LaneOf<V>; }
struct ElementIn<V> {
  using Type = LaneOf<V>;
};
template <class V>
using ElementOf = ElementIn<V>::Type;

template <class T>
concept Narrow = sizeof(T) < sizeof(int32_t);

template <class V>
concept Integers = std::is_integral_v<ElementOf<V>>;

// An infinite constant stands for the integers' extreme.
template <class V>
V constant(double value) {
  using Limits = std::numeric_limits<ElementOf<V>>;
  if constexpr (Integers<V>) {
    if (__builtin_isinf(value)) return static_cast<V>(V{} + (value > 0 ? Limits::max() : Limits::min()));
  }
  return static_cast<V>(static_cast<ElementOf<V>>(value) - V{});
}

// Either 16-bit float, for a formula that changes nothing but signs.
enum class HalfBits : uint16_t { Sign = 0x8000 };

inline HalfBits operator^(HalfBits a, HalfBits b) {
  return HalfBits(static_cast<uint16_t>(a) ^ static_cast<uint16_t>(b));
}
inline HalfBits sign_of(HalfBits x) {
  return HalfBits(static_cast<uint16_t>(x) & static_cast<uint16_t>(HalfBits::Sign));
}
inline HalfBits operator-(HalfBits x) { return x ^ HalfBits::Sign; }

// The functions of simd/math.h that make sense for these too.
namespace math {

inline HalfBits abs(HalfBits x) { return x ^ sign_of(x); }
inline HalfBits copysign(HalfBits magnitude, HalfBits sign) { return magnitude ^ sign_of(magnitude ^ sign); }

namespace detail {

template <class V, class Function>
V by_element(V a, V b, const Function& function) {
  if constexpr (std::is_integral_v<V>) {
    return function(a, b);
  } else {
    for (int64_t i = 0; i < kLanes<LaneOf<V>>; ++i) a[i] = function(a[i], b[i]);
    return a;
  }
}

template <class V>
bool is_any_positive(V x) {
  if constexpr (std::is_integral_v<V>) {
    return x > 0;
  } else {
    return !holds_everywhere(x <= 0);
  }
}

}  // namespace detail

// clang-format off
template <Integers V> V abs(V x) { return x < 0 ? -x : x; }
template <Integers V> V floor(V x) { return x; }
template <Integers V> V ceil(V x) { return x; }
template <Integers V> V trunc(V x) { return x; }
template <Integers V> V rint(V x) { return x; }
template <Integers V> V gcd(V a, V b) { return detail::by_element(a, b, series::gcd<ElementOf<V>>); }
template <RealVector V> V divide(V a, V b) { return a / b; }
// clang-format on

// Integers divide towards zero. The two quotients that the hardware traps on never reach it.
template <Integers V>
V divide(V a, V b) {
  return detail::by_element(a, b, [](auto dividend, auto divisor) {
    require(divisor != 0, "integer division by zero");
    return divisor == -1 ? -dividend : dividend / divisor;
  });
}

template <Integers V>
V fmod(V a, V b) {
  return a - divide(a, b) * b;
}

template <Integers V>
V pow(V base, V exponent) {
  const V one = V{} + 1;
  V result = (exponent < 0) & (abs(base) != 1) ? V{} : one;
  for (V left = abs(exponent); detail::is_any_positive(left); left >>= 1) {
    result *= (left & 1) != 0 ? base : one;
    base *= base;
  }
  return result;
}

// A count that is negative or too large shifts every bit out.
template <Integers V>
V shift_left(V x, V count) {
  constexpr ElementOf<V> kLast = 8 * sizeof(ElementOf<V>) - 1;
  return (count & ~kLast) == 0 ? x << (count & kLast) : V{};
}

template <Integers V>
V shift_right(V x, V count) {
  constexpr ElementOf<V> kLast = 8 * sizeof(ElementOf<V>) - 1;
  return x >> ((count & ~kLast) == 0 ? count : V{} + kLast);
}

}  // namespace math

template <class T, class Formula>
[[gnu::flatten]] void map_loop(const LoopInput* inputs, std::byte* out, int64_t count) {
  constexpr int64_t kStep = Narrow<T> ? kLoopStep : kLanes<T>;
  [&]<size_t... I>(std::index_sequence<I...>) {
    const T* data[] = {reinterpret_cast<const T*>(inputs[I].data)...};
    const int64_t steps[] = {inputs[I].step * kStep...};
    for (T *target = reinterpret_cast<T*>(out), *end = target + count; target != end; target += kStep) {
      if constexpr (Narrow<T>) {
        using Wide = std::conditional_t<std::is_integral_v<T>, int32_t, T>;
        // The compiler vectorizes this in the narrowest lanes that give the result of int32.
#pragma GCC ivdep
#pragma GCC unroll 0
        for (int64_t i = 0; i < kStep; ++i) target[i] = static_cast<T>(Formula::of(Wide{data[I][i]}...));
      } else {
        store(target, Formula::of(load(data[I])...));
      }
      ((data[I] += steps[I]), ...);
    }
  }(std::make_index_sequence<Formula::kInputs>());
}

struct Unprepared {
  template <class V>
  static V of(V x) {
    return x;
  }
};

template <class T, class Combine, class Prepare>
T fold_run(const T* data, int64_t count) {
  using V = Vec<T>;
  constexpr int64_t kChains = 4;  // independent, to hide the latency of each step
  const auto read = [&](int64_t i) { return Prepare::of(load(data + i * kLanes<T>)); };
  const V identity = constant<V>(Combine::kIdentity);
  V total = identity;
  if (count >= kChains * kLanes<T>) {
    V totals[kChains] = {identity, identity, identity, identity};
    for (; count >= kChains * kLanes<T>; count -= kChains * kLanes<T>, data += kChains * kLanes<T>) {
      for (int64_t i = 0; i < kChains; ++i) totals[i] = Combine::of(totals[i], read(i));
    }
    total = Combine::of(Combine::of(totals[0], totals[1]), Combine::of(totals[2], totals[3]));
  }
  for (; count >= kLanes<T>; count -= kLanes<T>, data += kLanes<T>) total = Combine::of(total, read(0));
  if (count > 0) {
    const FirstLanes<T> rest = {0, count};
    total = Combine::of(total, rest.padded(Prepare::of(rest.load(data)), identity[0]));
  }
  return fold_lanes(total, [](V a, V b) { return Combine::of(a, b); });
}

// The compiler vectorizes the inner loop.
template <Narrow T, class Combine, std::same_as<Unprepared> Prepare>
T fold_run(const T* data, int64_t count) {
  constexpr int64_t kChains = 128;
  T total = constant<T>(Combine::kIdentity);
  const auto combine = [](T a, T b) { return static_cast<T>(Combine::of(int32_t{a}, int32_t{b})); };
  if (count >= 2 * kChains) {
    T totals[kChains];
    std::fill_n(totals, kChains, total);
    for (; count >= kChains; count -= kChains, data += kChains) {
      for (int64_t i = 0; i < kChains; ++i) totals[i] = combine(totals[i], data[i]);
    }
#pragma GCC unroll 8
    for (int64_t half = kChains / 2; half > 0; half /= 2) {
      for (int64_t i = 0; i < half; ++i) totals[i] = combine(totals[i], totals[half + i]);
    }
    total = totals[0];
  }
  for (int64_t i = 0; i < count; ++i) total = combine(total, data[i]);
  return total;
}

template <class T, class Combine, class Prepare = Unprepared>
[[gnu::flatten]] void fold_loop(Runs runs, std::byte* out) {
  const T* data = reinterpret_cast<const T*>(runs.data);
  for (int64_t i = 0; i < runs.count; ++i) {
    reinterpret_cast<T*>(out)[i] = fold_run<T, Combine, Prepare>(data + i * runs.stride, runs.length);
  }
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
