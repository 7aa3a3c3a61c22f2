#pragma once

#include <array>
#include <numbers>

#include "oneflow/kernels/cpu/simd/exact.h"

// The commonest functions for Vec<double>, within about 2 ulp, by Taylor series on a reduced range. They are not
// inlined, which keeps the kernels that call them quick to compile.
namespace oneflow::kernels::ONEFLOW_ISA::math {

namespace detail {

template <class V>
[[gnu::noinline]] V by_lane(LaneOf<V> (*function)(LaneOf<V>), V x) {
  for (int64_t lane = 0; lane < kLanes<LaneOf<V>>; ++lane) x[lane] = function(x[lane]);
  return x;
}

template <class V>
[[gnu::noinline]] V by_lane(LaneOf<V> (*function)(LaneOf<V>, LaneOf<V>), V x, V y) {
  for (int64_t lane = 0; lane < kLanes<LaneOf<V>>; ++lane) x[lane] = function(x[lane], y[lane]);
  return x;
}

template <class Mask>
bool holds_everywhere(Mask mask) {
  return sum_lanes(mask) == -kLanes<LaneOf<Mask>>;  // a true lane holds -1
}

// ln 2 and pi / 2 in parts, of which all but the last are short enough to multiply exactly.
inline constexpr std::array kLn2Parts = {0x1.62e42feep-1, 0x1.a39ef35793c76p-33};  // NOLINT(modernize-use-std-numbers)
inline constexpr std::array kHalfPiParts = {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2e037073p-69};

// Adding this rounds a small double to an integer, which then sits in the low bits of the sum.
inline constexpr double kWideRounder = 0x1.8p52;

inline constexpr auto kInverseFactorials = [] {
  std::array<double, 19> inverses{};
  double factorial = 1;
  for (size_t n = 0; n < inverses.size(); factorial *= static_cast<double>(++n)) inverses[n] = 1 / factorial;
  return inverses;
}();

// The sum of x^k / (First + k Step)! over k below Count.
template <int First, int Step, int Count>
Doubles factorial_series(Doubles x) {
  Doubles total = splat(kInverseFactorials[First + (Count - 1) * Step]);
#pragma GCC unroll 16
  for (int k = Count - 2; k >= 0; --k) total = total * x + kInverseFactorials[First + k * Step];
  return total;
}

// The coefficients start with the constant. Even and odd powers add up apart, which halves the wait for a long fit.
template <size_t Count>
Doubles wide_polynomial(Doubles x, const double (&coefficients)[Count]) {
  Doubles chains[2] = {};
#pragma GCC unroll 32
  for (size_t k = Count - 1; k > 0; --k) chains[k % 2] = chains[k % 2] * (x * x) + coefficients[k];
  return (chains[0] * x + chains[1]) * x + coefficients[0];
}

// For n + kWideRounder.
inline Doubles wide_power_of_two(Doubles rounded) { return std::bit_cast<Doubles>((bits_of(rounded) + 1023) << 52); }

// For |r| <= ln 2 / 2.
inline Doubles small_expm1(Doubles r) { return r + r * r * factorial_series<2, 1, 12>(r); }

// exp(x) = scale (1 + excess), for |x| below 708
inline std::array<Doubles, 2> split_wide_exp(Doubles x) {
  const Doubles rounded = x * std::numbers::log2e + kWideRounder;
  const Doubles n = rounded - kWideRounder;
  return {wide_power_of_two(rounded), small_expm1((x - n * kLn2Parts[0]) - n * kLn2Parts[1])};
}

// log(x) = exponent ln 2 + fraction + rest, for a normal positive x
struct WideLogarithm {
  Doubles exponent;
  Doubles fraction;
  Doubles rest;
};

inline WideLogarithm split_wide_log(Doubles x) {
  const auto power = (bits_of(x) - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> 52;
  const Doubles exponent = std::bit_cast<Doubles>(power + std::bit_cast<int64_t>(kWideRounder)) - kWideRounder;
  const Doubles f = std::bit_cast<Doubles>(bits_of(x) - (power << 52)) - 1;
  const Doubles s = f / (f + 2);  // log(1 + f) = 2 atanh(s), and 2 s = f - s f
  Doubles series = {};
#pragma GCC unroll 16
  for (int k = 21; k > 1; k -= 2) series = (series + 2.0 / k) * (s * s);
  return {exponent, f, s * (series - f)};
}

// log(x) + addend, for a tiny addend
inline Doubles wide_log_plus(Doubles x, Doubles addend) {
  const auto [exponent, fraction, rest] = split_wide_log(x);
  return exponent * kLn2Parts[0] + (fraction + (rest + (exponent * kLn2Parts[1] + addend)));
}

inline bool is_normal(Doubles x) { return holds_everywhere((x >= 0x1p-1022) & (x < 0x1p1023)); }

// sin(x + quarter_turns pi / 2), for |x| below 2^20
inline Doubles wide_sine(Doubles x, int64_t quarter_turns) {
  const Doubles rounded = x * (2 / std::numbers::pi) + kWideRounder;
  const Doubles n = rounded - kWideRounder;
  const Doubles r = ((x - n * kHalfPiParts[0]) - n * kHalfPiParts[1]) - n * kHalfPiParts[2];
  const auto quadrant = bits_of(rounded) + quarter_turns;
  const Doubles s = -r * r;
  const Doubles sin_r = copysign(r + r * s * factorial_series<3, 2, 8>(s), r);
  const Doubles cos_r = 1 + s * factorial_series<2, 2, 8>(s);
  return std::bit_cast<Doubles>(bits_of((quadrant & 1) == 0 ? sin_r : cos_r) ^ ((quadrant & 2) << 62));
}

}  // namespace detail

[[gnu::noinline]] inline Doubles exp(Doubles x) {
  const auto vanishes = x < -746;
  if (!detail::holds_everywhere(vanishes | (abs(x) < 708))) return detail::by_lane(std::exp, x);
  const auto [scale, excess] = detail::split_wide_exp(vanishes ? Doubles{} : x);
  return vanishes ? Doubles{} : scale * (excess + 1);
}

[[gnu::noinline]] inline Doubles expm1(Doubles x) {
  if (!detail::holds_everywhere(abs(x) < 708)) return detail::by_lane(std::expm1, x);
  const auto [scale, excess] = detail::split_wide_exp(x);
  return copysign(scale * excess + (scale - 1), x);
}

[[gnu::noinline]] inline Doubles tanh(Doubles x) {
  const Doubles growth = expm1(abs(x) > 20 ? splat(40.0) : 2 * abs(x));
  return copysign(growth / (growth + 2), x);
}

[[gnu::noinline]] inline Doubles log(Doubles x) {
  return detail::is_normal(x) ? detail::wide_log_plus(x, Doubles{}) : detail::by_lane(std::log, x);
}

[[gnu::noinline]] inline Doubles log1p(Doubles x) {
  const Doubles sum = 1 + x;
  if (!detail::is_normal(sum)) return detail::by_lane(std::log1p, x);
  return copysign(detail::wide_log_plus(sum, (x - (sum - 1)) / sum), x);
}

[[gnu::noinline]] inline Doubles sin(Doubles x) {
  return detail::holds_everywhere(abs(x) < 0x1p20) ? detail::wide_sine(x, 0) : detail::by_lane(std::sin, x);
}

[[gnu::noinline]] inline Doubles cos(Doubles x) {
  return detail::holds_everywhere(abs(x) < 0x1p20) ? detail::wide_sine(x, 1) : detail::by_lane(std::cos, x);
}

}  // namespace oneflow::kernels::ONEFLOW_ISA::math
