#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "oneflow/kernels/cpu/simd/doubles.h"
#include "oneflow/kernels/cpu/simd/exact.h"
#include "oneflow/kernels/cpu/simd/vector.h"

// The C library's functions, for Vec<float> and Vec<double>, with its results for NaN, infinities and signed zeros.
// The float versions are within about 2 ulp. Their polynomials are minimax fits on the range given beside them.
namespace oneflow::kernels::ONEFLOW_ISA::math {

namespace detail {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// ln 2 in two parts. The first is short, so that its product with any exponent is exact.
inline constexpr float kLn2High = 355.0F / 512;
inline constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

// exp overflows above the first and rounds to zero below the second.
inline constexpr float kExpMax = 89.0F;
inline constexpr float kExpMin = -104.0F;

// Adding this rounds a small float to an integer, which then sits in the low bits of the sum.
inline constexpr float kRounder = 0x1.8p23F;

// A double for each lane of Floats. It spans two registers, so it is never passed by value or compared.
using WideDoubles [[gnu::vector_size(2 * kVectorBytes)]] = double;

// The coefficients start with the constant.
template <class... Higher>
inline Floats polynomial(Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return polynomial(x, higher...) * x + constant;
  }
}

inline Floats at_most(Floats x, float limit) { return x > limit ? splat(limit) : x; }  // keeps NaN

inline Floats power_of_two(Vec<int32_t> n) { return std::bit_cast<Floats>((n + 127) << 23); }

inline Vec<int32_t> integer_in(Floats rounded) { return bits_of(rounded) - std::bit_cast<int32_t>(kRounder); }

// x 2^n, for n + kRounder. Two steps reach both the subnormals and the largest floats.
inline Floats scaled(Floats x, Floats rounded) {
#ifdef __AVX512F__
  return _mm512_maskz_scalef_ps(kAllFloats, x, rounded - kRounder);
#else
  const Vec<int32_t> n = integer_in(rounded);
  return x * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
#endif
}

// exp(x) = 2^n (1 + excess)
struct Exponential {
  Floats rounded;  // n + kRounder
  Floats excess;
};

// For |r| <= ln 2 / 2.
inline Floats small_expm1(Floats r) {
  return r + r * r * polynomial(r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366259F, 0.0013870646F);
}

inline Exponential split_exp(Floats x) {
  const Floats rounded = x * std::numbers::log2e_v<float> + kRounder;
  const Floats n = rounded - kRounder;
  return {rounded, small_expm1((x - n * kLn2High) - n * kLn2Low)};
}

// x = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2), for finite x > 0
struct Logarithm {
  Floats exponent;
  Floats fraction;
};

inline Logarithm split_log(Floats x) {
  const auto subnormal = x < std::numeric_limits<float>::min();
  const Vec<int32_t> bits = bits_of(subnormal ? x * 0x1p32F : x);
  const Vec<int32_t> exponent = (bits - std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2)) >> 23;
  return {__builtin_convertvector(exponent - (subnormal & 32), Floats),
          std::bit_cast<Floats>(bits - (exponent << 23)) - 1};
}

// log(x), given its value wherever x is positive and finite.
inline Floats with_log_limits(Floats x, Floats ordinary) {
  const Floats if_positive = x < kInfinity ? ordinary : x;
  const Floats otherwise = x == 0 ? splat(-kInfinity) : splat(kNan);
  return x > 0 ? if_positive : otherwise;
}

// (log(1 + f) - f) / f^2, for such a fraction
inline Floats log_curve(Floats f) {
  return polynomial(f, -0.5F, 0.3333333F, -0.2500082F, 0.20001243F, -0.1662341F, 0.1420154F, -0.13159554F, 0.12762491F,
                    -0.07636935F);
}

// log(x) + addend, for a tiny addend
inline Floats log_plus(Floats x, Floats addend) {
  const auto [exponent, f] = split_log(x);
  return with_log_limits(x, exponent * kLn2High + (f + (f * f * log_curve(f) + (exponent * kLn2Low + addend))));
}

// Whether split_angle() can reduce every lane with its two parts of pi / 2.
inline bool is_moderate(Floats x) { return holds_everywhere(abs(x) < 0x1p20F); }

// x = quadrant pi / 2 + r
struct Angle {
  Vec<int32_t> quadrant;
  Floats sin_r;
  Floats cos_r;
};

inline Angle split_angle(Floats x) {
  constexpr double kHalfPiHigh = 0x1.921fb544p0;
  constexpr double kHalfPiLow = 0x1.0b4611a626331p-34;
  const auto wide = __builtin_convertvector(x, WideDoubles);
  const WideDoubles n = (wide * (2 / std::numbers::pi) + kWideRounder) - kWideRounder;
  const auto r = __builtin_convertvector((wide - n * kHalfPiHigh) - n * kHalfPiLow, Floats);  // |r| <= pi / 4
  const Floats s = r * r;
  const Floats sin_r = copysign(r + r * s * polynomial(s, -0.16666655F, 0.008332191F, -0.00019518619F), r);
  const Floats cos_r = polynomial(s, 1.0F, -0.5F, 0.041666646F, -0.0013887301F, 2.4430661e-05F);
  return {__builtin_convertvector(n, Vec<int32_t>), sin_r, cos_r};
}

// sin(x + quarter_turns pi / 2)
inline Floats sine(Floats x, int32_t quarter_turns) {
  const auto [turns, sin_r, cos_r] = split_angle(x);
  const Vec<int32_t> quadrant = turns + quarter_turns;
  return std::bit_cast<Floats>(bits_of((quadrant & 1) == 0 ? sin_r : cos_r) ^ ((quadrant & 2) << 30));
}

// x^y for x >= 0. The product y log x magnifies errors, so Taylor series run in double and the result rounds once.
inline Floats positive_power(Floats x, Floats y) {
  const auto [exponent, fraction] = split_log(x);
  const auto f = __builtin_convertvector(fraction, WideDoubles);
  const WideDoubles s = f / (f + 2);  // log(1 + f) = 2 atanh(s)
  WideDoubles series = {};
#pragma GCC unroll 8
  for (int k = 13; k > 0; k -= 2) series = series * (s * s) + 2.0 / k;
  const WideDoubles log_x = __builtin_convertvector(exponent, WideDoubles) * std::numbers::ln2 + s * series;
  const WideDoubles z = log_x * __builtin_convertvector(y, WideDoubles);

  const Floats rough_z = with_log_limits(x, __builtin_convertvector(log_x, Floats)) * y;
  const Floats rounded = rough_z * std::numbers::log2e_v<float> + kRounder;
  const WideDoubles r = z - __builtin_convertvector(rounded - kRounder, WideDoubles) * std::numbers::ln2;
  WideDoubles exp_r = {};
#pragma GCC unroll 10
  for (int k = 10; k > 0; --k) exp_r = exp_r * (r * (1.0 / k)) + 1;
  const Floats finite = rough_z < kExpMin ? Floats{} : scaled(__builtin_convertvector(exp_r, Floats), rounded);
  return rough_z > kExpMax ? splat(kInfinity) : finite;
}

}  // namespace detail

inline Floats exp(Floats x) {
  // Masked logits are common, and some CPUs are very slow to compute their way to an underflow.
  const auto vanishes = x < detail::kExpMin;
  const auto [rounded, excess] = detail::split_exp(vanishes ? Floats{} : detail::at_most(x, detail::kExpMax));
  return vanishes ? Floats{} : detail::scaled(excess + 1, rounded);
}

inline Floats expm1(Floats x) {
  constexpr float kSaturated = -18.0F;
  const auto [rounded, excess] =
      detail::split_exp(x < kSaturated ? splat(kSaturated) : detail::at_most(x, detail::kExpMax));
  const Floats half_scale = detail::power_of_two(detail::integer_in(rounded) - 1);  // 2^n itself may overflow
  const Floats result = 2 * (half_scale * excess + (half_scale - 0.5F));
  return abs(x) < 0x1p-25F ? x : result;
}

inline Floats log(Floats x) { return detail::log_plus(x, -Floats{}); }

inline Floats log1p(Floats x) {
  const Floats sum = 1 + x;
  const Floats rounding_error = x - (sum - 1);
  return copysign(detail::log_plus(sum, rounding_error / sum), x);
}

inline Floats tanh(Floats x) {
  const auto [rounded, excess] = detail::split_exp(2 * detail::at_most(abs(x), 9.5F));
  const Floats scale = detail::power_of_two(detail::integer_in(rounded));
  const Floats growth = scale * excess + (scale - 1);  // expm1(2 |x|)
  return copysign(growth / (growth + 2), x);
}

inline Floats erf(Floats x) {
  using detail::kRounder;
  using detail::polynomial;
  constexpr float kSplit = 0.875F;
  const Floats a = detail::at_most(abs(x), 4.0F);
  const Floats near =
      a + a * polynomial(a * a, 0.12837915F, -0.37612507F, 0.11281961F, -0.026772091F, 0.0050014723F, -0.00060342613F);
  const Floats log2_erfc =
      polynomial(a - kSplit, -2.2113984F, -3.50605F, -1.1926559F, -0.06675609F, 0.014713969F, -0.0018475167F);
  const Floats rounded = log2_erfc + kRounder;
  const Floats r = log2_erfc - (rounded - kRounder);  // |r| <= 1 / 2
  // NOLINTNEXTLINE(modernize-use-std-numbers): the fit only comes close to ln 2
  const Floats exp2_r = polynomial(r, 1.0F, 0.693147F, 0.24022247F, 0.055507112F, 0.009671294F, 0.0013269406F);
  const Floats far = 1 - exp2_r * detail::power_of_two(detail::integer_in(rounded));
  return copysign(a < kSplit ? near : far, x);
}

inline Floats sin(Floats x) { return detail::is_moderate(x) ? detail::sine(x, 0) : detail::by_lane(std::sin, x); }
inline Floats cos(Floats x) { return detail::is_moderate(x) ? detail::sine(x, 1) : detail::by_lane(std::cos, x); }

[[gnu::noinline]] inline Floats pow(Floats x, Floats y) {
  const auto is_one = (y == 0) | ((abs(x) == 1) & (abs(y) >= 0));  // where y log x may be 0 times infinity
  const Floats magnitude = is_one ? splat(1.0F) : detail::positive_power(abs(x), y);
  const Floats if_integral = rint(y / 2) == y / 2 ? magnitude : copysign(magnitude, x);
  const Floats if_fractional = ((x < 0) & (x > -detail::kInfinity)) ? splat(detail::kNan) : magnitude;
  const Floats result = rint(y) == y ? if_integral : if_fractional;
  return x == 1 ? x : result;
}

inline Doubles pow(Doubles x, Doubles y) { return detail::by_lane(std::pow, x, y); }

}  // namespace oneflow::kernels::ONEFLOW_ISA::math
