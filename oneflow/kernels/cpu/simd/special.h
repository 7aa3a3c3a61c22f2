#pragma once

#include "oneflow/kernels/cpu/simd/math.h"
#include "oneflow/kernels/portable/special_functions.h"
#include "oneflow/kernels/series.cuh"

// The vector functions that only formulas need, on the terms of simd/math.h. The float versions are within about 4 ulp.
namespace oneflow::kernels::ONEFLOW_ISA::math {

namespace detail {

// A quotient of two fits, and the remainder of a division, are accurate enough only with fused multiply-adds.
#ifdef __FP_FAST_FMA
inline constexpr bool kFuses = true;
#else
inline constexpr bool kFuses = false;
#endif

// log(1 + f), for the fraction that split_log() gives
inline Floats log_of_fraction(Floats f) { return f + f * f * log_curve(f); }

template <class V, class... More, class Function>
V in_double(Function function, V x, More... more) {
  for (int64_t lane = 0; lane < kLanes<LaneOf<V>>; ++lane) {
    x[lane] = static_cast<LaneOf<V>>(function(x[lane], more[lane]...));
  }
  return x;
}

// Stirling's series, after a shift to where it converges. Near the roots only the absolute error is small, which is
// enough for a result that is rounded to float.
inline Doubles rough_lgamma(Doubles x) {
  constexpr int kShift = 8;
  const Doubles size = abs(x);
  Doubles steps = size;
#pragma GCC unroll 8
  for (int k = 1; k < kShift; ++k) steps *= size + k;
  steps = size < kShift ? steps : splat(1.0);
  const Doubles z = size < kShift ? size + kShift : size;
  const Doubles inverse = 1 / z;
  Doubles terms = {};
#pragma GCC unroll 8
  for (int k = special::kBernoulli.size(); k > 0; --k) {
    terms = terms * (inverse * inverse) + special::kBernoulli[k - 1] / (2 * k * (2 * k - 1));
  }
  constexpr double kLogRootTwoPi = 0.9189385332046728;
  const Doubles shifted = (z - 0.5) * log(z) - z + kLogRootTwoPi + terms * inverse;
  if (holds_everywhere(x >= 0)) return shifted - log(steps);
  const Doubles reflection = std::numbers::pi / abs(x * sin(std::numbers::pi * (x - rint(x))));
  const Doubles magnitude = shifted - log(x < 0 ? steps * reflection : steps);
  return x < 0 ? -magnitude : magnitude;
}

}  // namespace detail

inline Floats exp2(Floats x) {
  const auto vanishes = x < -151.0F;
  const Floats bounded = vanishes ? Floats{} : detail::at_most(x, 129.0F);
  const Floats rounded = bounded + detail::kRounder;
  const Floats excess = detail::small_expm1((bounded - (rounded - detail::kRounder)) * std::numbers::ln2_v<float>);
  return vanishes ? Floats{} : detail::scaled(excess + 1, rounded);
}

[[gnu::noinline]] inline Doubles exp2(Doubles x) {
  if (!detail::holds_everywhere(abs(x) < 1022)) return detail::by_lane(std::exp2, x);
  const Doubles rounded = x + detail::kWideRounder;
  const Doubles excess = detail::small_expm1((x - (rounded - detail::kWideRounder)) * std::numbers::ln2);
  return detail::wide_power_of_two(rounded) * (excess + 1);
}

inline Floats log2(Floats x) {
  const auto [exponent, fraction] = detail::split_log(x);
  return detail::with_log_limits(x, exponent + detail::log_of_fraction(fraction) * std::numbers::log2e_v<float>);
}

[[gnu::noinline]] inline Doubles log2(Doubles x) {
  if (!detail::is_normal(x)) return detail::by_lane(std::log2, x);
  const auto [exponent, fraction, rest] = detail::split_wide_log(x);
  return exponent + (fraction + rest) * std::numbers::log2e;
}

inline Floats log10(Floats x) {
  constexpr float kHigh = 1233.0F / 4096;  // of log10(2); short, so that its product with any exponent is exact
  constexpr auto kLow = static_cast<float>(std::numbers::ln2 / std::numbers::ln10 - kHigh);
  const auto [exponent, fraction] = detail::split_log(x);
  const Floats rest = detail::log_of_fraction(fraction) * std::numbers::log10e_v<float> + exponent * kLow;
  return detail::with_log_limits(x, exponent * kHigh + rest);
}

[[gnu::noinline]] inline Doubles log10(Doubles x) {
  if (!detail::is_normal(x)) return detail::by_lane(std::log10, x);
  constexpr std::array kLog10Of2 = {0x1.34413509f6p-2, 0x1.9fef311f12b36p-42};
  const auto [exponent, fraction, rest] = detail::split_wide_log(x);
  return exponent * kLog10Of2[0] + ((fraction + rest) * std::numbers::log10e + exponent * kLog10Of2[1]);
}

inline Floats tan(Floats x) {
  if (!detail::kFuses || !detail::is_moderate(x)) return detail::by_lane(std::tan, x);
  const auto [quadrant, sin_r, cos_r] = detail::split_angle(x);
  return ((quadrant & 1) == 0 ? sin_r : -cos_r) / ((quadrant & 1) == 0 ? cos_r : sin_r);
}

[[gnu::noinline]] inline Floats lgamma(Floats x) {
  auto wide = __builtin_convertvector(x, detail::WideDoubles);
  std::array<Doubles, 2> halves{};
  std::memcpy(halves.data(), &wide, sizeof(wide));
  for (Doubles& half : halves) half = detail::rough_lgamma(half);
  std::memcpy(&wide, halves.data(), sizeof(wide));
  const Floats result = ((x == 1) | (x == 2)) ? Floats{} : __builtin_convertvector(wide, Floats);
  return abs(x) == detail::kInfinity ? abs(x) : result;
}

// Both series of series::scaled_bessel, each with as many terms as a float ever needs.
inline Floats scaled_bessel(Floats order, Floats x) {
  constexpr float kAsymptotic = 12;
  const auto by_order = [&](double zeroth, double first) {
    return order == 0 ? splat(static_cast<float>(zeroth)) : splat(static_cast<float>(first));
  };
  const Floats size = abs(x);
  const Floats inverse = 1 / size;
  Floats near = splat(1.0F);
  Floats far = splat(1.0F);
#pragma GCC unroll 18
  for (int k = 18; k > 0; --k) near = 1 + near * (x * x * by_order(0.25 / (k * k), 0.25 / (k * (k + 1))));
#pragma GCC unroll 8
  for (int k = 8; k > 0; --k) {
    const double odd_square = (2 * k - 1) * (2 * k - 1);
    far = 1 + far * (inverse * by_order(odd_square / (8 * k), (odd_square - 4) / (8 * k)));
  }
  near *= exp(-size) * (order == 0 ? splat(1.0F) : size / 2);
  far *= std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float> / sqrt(size);
  return copysign(size < kAsymptotic ? near : far, order == 0 ? size : x);
}

// In double, a quotient of up to 24 bits truncates correctly, and its product with the divisor is exact.
inline Floats fmod(Floats x, Floats y) {
  const auto is_easy = (abs(x) < abs(y) * 0x1p24F) & (abs(y) < detail::kInfinity);
  if (!detail::holds_everywhere(is_easy)) return detail::by_lane(std::fmod, x, y);
  const auto dividend = __builtin_convertvector(x, detail::WideDoubles);
  const auto divisor = __builtin_convertvector(y, detail::WideDoubles);
  const auto quotient = __builtin_convertvector(dividend / divisor, Vec<int32_t>);
  const detail::WideDoubles rest = dividend - __builtin_convertvector(quotient, detail::WideDoubles) * divisor;
  return copysign(__builtin_convertvector(rest, Floats), x);
}

// A rounded quotient is at most one too large, and what it leaves is exact.
[[gnu::noinline]] inline Doubles fmod(Doubles x, Doubles y) {
  const auto is_easy = (abs(x) < abs(y) * 0x1p52) & (abs(y) < special::kInfinity);
  if (!detail::kFuses || !detail::holds_everywhere(is_easy)) return detail::by_lane(std::fmod, x, y);
  const Doubles quotient = floor(abs(x / y));
  Doubles rest = abs(x);
  for (int64_t lane = 0; lane < kLanes<double>; ++lane) {
    rest[lane] = std::fma(-quotient[lane], std::abs(y[lane]), rest[lane]);
  }
  return copysign(rest < 0 ? rest + abs(y) : rest, x);
}

// The rest go lane by lane. For Floats, the overloads above win over these templates.
// clang-format off
template <RealVector V> V tan(V x) { return detail::by_lane(std::tan, x); }
template <RealVector V> V lgamma(V x) { return detail::by_lane(std::lgamma, x); }
template <RealVector V> [[gnu::noinline]] V digamma(V x) { return detail::in_double(special::digamma, x); }
template <RealVector V> [[gnu::noinline]] V zeta(V s, V q) { return detail::in_double(special::zeta, s, q); }
template <RealVector V> [[gnu::noinline]] V scaled_bessel(V order, V x) { return detail::in_double(series::scaled_bessel, order, x); }
template <RealVector V> [[gnu::noinline]] V poisson_quantile(V level, V rate) { return detail::in_double(series::poisson_quantile, level, rate); }
// clang-format on

}  // namespace oneflow::kernels::ONEFLOW_ISA::math
