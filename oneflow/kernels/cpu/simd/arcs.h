#pragma once

#include <numbers>

#include "oneflow/kernels/cpu/simd/math.h"

// The inverse trigonometric functions, on the terms of simd/math.h.
namespace oneflow::kernels::ONEFLOW_ISA::math {

namespace detail {

template <class V>
inline constexpr auto kHalfPi = std::numbers::pi_v<LaneOf<V>> / 2;

// What rounding took from it.
template <class V>
inline constexpr auto kHalfPiRest =
    static_cast<LaneOf<V>>((kHalfPiParts[0] - kHalfPi<V>)+kHalfPiParts[1] + kHalfPiParts[2]);

// quarter_turns pi / 2 - angle
template <class V>
V complement(V angle, LaneOf<V> quarter_turns = 1) {
  return quarter_turns * kHalfPi<V> - (angle - quarter_turns * kHalfPiRest<V>);
}

// For x from 0 to 1.
inline Floats small_atan(Floats x) {
  return x + x * (x * x) *
                 polynomial(x * x, -0.3333317F, 0.19994219F, -0.1421482F, 0.10681205F, -0.07585178F, 0.04360572F,
                            -0.01661221F, 0.0029821242F);
}

[[gnu::noinline]] inline Doubles small_atan(Doubles x) {
  return x +
         x * (x * x) *
             wide_polynomial(x * x - 0.5, {-0.2591604972657936,     0.110814825130714,      -0.054814840604563056,
                                           0.02913586264525756,     -0.016172974902378685,  0.009243096221859272,
                                           -0.005394792619772752,   0.0031991752672063966,  -0.001920941940859175,
                                           0.001165063595478422,    -0.0007124850837711094, 0.00043878395169742724,
                                           -0.00027179651093434934, 0.00016887578989417193, -0.0001055985118312967,
                                           6.804539686227795e-05,   -4.287944162176476e-05, 2.151934283618498e-05,
                                           -1.360264954056166e-05,  1.8547431139255272e-05, -1.1832505417555692e-05});
}

// (asin(x) - x) / x^3, for the square of an x up to 1/2
inline Floats asin_curve(Floats square) {
  return polynomial(square, 0.1666675F, 0.07495344F, 0.04546625F, 0.024194846F, 0.042146016F);
}

inline Doubles asin_curve(Doubles square) {
  return wide_polynomial(
      square, {0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247, 0.02237217294214989,
               0.017352392720869973, 0.013971212973552933, 0.011479177415184906, 0.01032281435018578,
               0.005457506718640358, 0.01740087944269402, -0.014851887071247204, 0.028757851367421566});
}

// asin(|x|) up to 1/2, and beyond that acos(|x|) / 2.
template <class V>
V folded_asin(V x) {
  const auto near = 2 * abs(x) <= 1;
  const V square = near ? x * x : (1 - abs(x)) / 2;
  const V root = near ? abs(x) : sqrt(square);
  return root + root * square * asin_curve(square);
}

}  // namespace detail

template <RealVector V>
V atan(V x) {
  const auto steep = abs(x) > 1;
  const V angle = detail::small_atan(steep ? 1 / abs(x) : abs(x));
  return copysign(steep ? detail::complement(angle) : angle, x);
}

template <RealVector V>
V atan2(V y, V x) {
  const auto steep = abs(y) > abs(x);
  const V ratio = (steep ? abs(x) : abs(y)) / (steep ? abs(y) : abs(x));
  const V level = y == 0 ? V{} : V{} + 1;  // for 0 / 0 and inf / inf
  const V angle = detail::small_atan(abs(x) == abs(y) ? level : ratio);
  const V to_axis = steep ? detail::complement(angle) : angle;
  return copysign(bits_of(x) < 0 ? detail::complement(to_axis, 2) : to_axis, y);
}

template <RealVector V>
V asin(V x) {
  const V angle = detail::folded_asin(x);
  return copysign(2 * abs(x) <= 1 ? angle : detail::complement(2 * angle), x);
}

template <RealVector V>
V acos(V x) {
  const V angle = detail::folded_asin(x);
  const V far = x > 0 ? 2 * angle : detail::complement(2 * angle, 2);
  return 2 * abs(x) <= 1 ? detail::complement(copysign(angle, x)) : far;
}

}  // namespace oneflow::kernels::ONEFLOW_ISA::math
