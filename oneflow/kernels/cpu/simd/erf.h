#pragma once

#include <bit>
#include <limits>

#include "oneflow/kernels/cpu/simd/math.h"

// The relatives of the error function, and its double version, on the terms of simd/math.h but within about 4 ulp.
namespace oneflow::kernels::ONEFLOW_ISA::math {

namespace detail {

// erfc(a) exp(a^2), for a from 0 to 27
inline Doubles scaled_erfc(Doubles a) {
  const Doubles t = 2 / (2 + a);
  return t * wide_polynomial(
                 t - 0.5, {0.5107913526210115,    0.6871606844138107,     0.5589441851120948,    0.14576892602743483,
                           -0.17208529511239237,  -0.10366696107169865,   0.09889958556868021,   0.05358694717287577,
                           -0.08487339291095043,  -0.008799056572002825,  0.0739685660861522,    -0.03496917993940665,
                           -0.044425257104217915, 0.06604152332118429,    -0.009330933327559352, -0.059793342586349864,
                           0.06658655354722096,   0.00037508648580946905, -0.08102878340092395,  0.08374792476410926,
                           0.024334817287484347,  -0.1172200346976607,    0.05028829418904288,   0.062486123124623524,
                           -0.04917087410199445});
}

}  // namespace detail

inline Floats erfc(Floats x) {
  const Floats a = detail::at_most(abs(x), 10.1F);
  const Floats t = 2 / (2 + a);
  const Floats curve = detail::polynomial(t - 0.5F, 0.51079136F, 0.6871609F, 0.55894303F, 0.14574361F, -0.17202255F,
                                          -0.10296335F, 0.09737372F, 0.046486314F, -0.06773278F, 0.011983997F);
  // exp magnifies the rounding of a^2, so that is split into an exact square and a small rest.
  const auto high = std::bit_cast<Floats>(bits_of(a) & ~0xFFF);
  const Floats tail = t * curve * (1 + detail::small_expm1((high - a) * (high + a))) * exp(-high * high);
  return x < 0 ? 2 - tail : tail;
}

inline Floats erfinv(Floats x) {
  const Floats w = -log((1 - x) * (1 + x));
  const Floats near =
      detail::polynomial(w - 2.5F, 1.5014094F, 0.24664028F, -0.004177387F, -0.0012527419F, 0.00021834444F,
                         -4.963356e-06F, -3.4627055e-06F, 4.6617242e-07F, 2.323271e-08F, -8.791183e-09F);
  const Floats far = detail::polynomial(sqrt(w) - 3, 2.8329768F, 1.001674F, 0.009439355F, -0.0076214154F, 0.0057364805F,
                                        -0.0036769973F, 0.001355881F, 0.00010430638F, -0.0002049676F);
  const Floats factor = w < 5 ? near : far;
  return x * (abs(x) == 1 ? splat(detail::kInfinity) : factor);
}

[[gnu::noinline]] inline Doubles erf(Doubles x) {
  const Doubles a = abs(x) > 6 ? splat(6.0) : abs(x);
  const Doubles near =
      a + a * detail::wide_polynomial(a * a, {0.12837916709551256, -0.37612638903183543, 0.11283791670945006,
                                              -0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692,
                                              0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
                                              -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10});
  const auto [scale, excess] = detail::split_wide_exp(-a * a);
  return copysign(a < 1 ? near : 1 - detail::scaled_erfc(a) * (scale * excess + scale), x);
}

[[gnu::noinline]] inline Doubles erfc(Doubles x) {
  const Doubles a = abs(x);
  if (!detail::holds_everywhere(a < 26)) return detail::by_lane(std::erfc, x);
  const auto high = std::bit_cast<Doubles>(bits_of(a) & ~0x7FFFFFF);
  const Doubles low = (high - a) * (high + a);
  const auto [scale, excess] = detail::split_wide_exp(-high * high);
  const Doubles scaled = detail::scaled_erfc(a);
  const Doubles corrected = scaled + scaled * low * detail::factorial_series<1, 1, 4>(low);
  const Doubles tail = (corrected + corrected * excess) * scale;
  return x < 0 ? 2 - tail : tail;
}

[[gnu::noinline]] inline Doubles erfinv(Doubles x) {
  const Doubles w = -log((1 - x) * (1 + x));
  const auto is_near = w < 6.25;
  const Doubles near = detail::wide_polynomial(
      w - 3, {1.6235420064648298,      0.2416304041661585,      -0.005738135221006186,   -0.0008361817769113967,
              0.00019506132441463462,  -1.2716422632749762e-05, -1.7480020981677134e-06, 4.499854175648961e-07,
              -2.3688725058313086e-08, -5.467173198873099e-09,  1.1107968464323416e-09,  -3.1428138578043634e-11,
              -1.7328367744427035e-11, 2.699707531810998e-12,   6.158394418860244e-15,   -5.306921363808187e-14,
              6.342922684443975e-15,   2.9114155355136127e-16,  -1.6284040165055857e-16, 1.156131202738428e-17,
              2.053439889807815e-18,   -3.3408745336451395e-19, -1.0430509090549767e-20, 3.240704459379865e-21});
  if (detail::holds_everywhere(is_near)) return x * near;
  const Doubles far = detail::wide_polynomial(
      sqrt(w) - 4.25,
      {4.09222342366813,        1.0099782771612553,      0.0007127499726592647,   -0.0006078940274496316,
       0.00021217671326655404,  -6.441975090543293e-05,  2.19801283820064e-05,    -1.0197664155034767e-05,
       5.8072669503916105e-06,  -3.2111302781900407e-06, 1.490179270489464e-06,   -5.152572779934534e-07,
       9.328247124405611e-08,   2.5608239282703033e-08,  -3.013217569349191e-08,  1.3440974373264616e-08,
       -3.075672234496083e-09,  -1.9190413866048232e-10, 4.67558138450613e-10,    -1.8565485673893167e-10,
       3.1871362784447596e-11,  2.0464022533093355e-12,  -3.5188852580940373e-12, 1.7706607226926458e-12,
       -4.1562132180839303e-13, -5.618627424031598e-14,  4.4799019722156035e-14,  -4.325551226124492e-15,
       -4.665559049179208e-16});
  const Doubles factor = is_near ? near : far;
  return x * (abs(x) == 1 ? splat(std::numeric_limits<double>::infinity()) : factor);
}

}  // namespace oneflow::kernels::ONEFLOW_ISA::math
