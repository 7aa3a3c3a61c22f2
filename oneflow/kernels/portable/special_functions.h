#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

// The special functions that the C library lacks, for one number at a time. None calls itself, since the compiler could
// then not tell how much stack a GPU's threads need.
namespace oneflow::kernels::special {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The Bernoulli numbers B2, B4 and so on, which weigh the terms of the asymptotic series below.
inline constexpr std::array kBernoulli = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                          5.0 / 66, -691.0 / 2730, 7.0 / 6,  -3617.0 / 510};
// From here on, those series reach full precision.
inline constexpr double kAsymptotic = 10;

inline double digamma_of_positive(double x) {
  // digamma(x) = digamma(x + 1) - 1 / x. The steps add up as one fraction, which takes a single division.
  double numerator = 0;
  double denominator = 1;
  for (; x < kAsymptotic; x += 1) {
    numerator = numerator * x + denominator;
    denominator *= x;
  }
  const double inverse = 1 / x;
  double series = 0;
#pragma GCC unroll 8
  for (size_t k = kBernoulli.size(); k > 0; --k) {
    series = (series + kBernoulli[k - 1] / static_cast<double>(2 * k)) * (inverse * inverse);
  }
  return std::log(x) - inverse / 2 - series - numerator / denominator;
}

inline double digamma(double x) {
  if (x == 0) return std::copysign(kInfinity, -x);
  if (!(x < 0)) return digamma_of_positive(x);
  const double fraction = x - std::floor(x);
  return fraction > 0 ? digamma_of_positive(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * fraction) : kNan;
}

// By the Euler-Maclaurin formula.
inline double zeta_of_positive(double s, double q) {
  double total = 0;
  for (int k = 0; k < static_cast<int>(kAsymptotic) + 2; ++k, q += 1) total += s == 2 ? 1 / (q * q) : std::pow(q, -s);
  const double last = std::pow(q, -s);
  if (last == 0) return total;
  total += last * (q / (s - 1) + 0.5);
  double factor = last * s / (2 * q);
  double order = 2;
  for (const double bernoulli : kBernoulli) {
    total += bernoulli * factor;
    factor *= (s + order - 1) * (s + order) / ((order + 1) * (order + 2) * q * q);
    order += 2;
  }
  return total;
}

// The sum of (q + k)^-s over k from 0 on.
inline double zeta(double s, double q) {
  if (s == 1) return kInfinity;
  if (!(s > 1) || std::isnan(q)) return kNan;
  if (q > 0) return zeta_of_positive(s, q);
  const double fraction = q - std::floor(q);
  if (!(fraction > 0)) return kInfinity;
  if (s != std::floor(s)) return kNan;
  // The terms with a negative base mirror a stretch of another such sum.
  const double mirrored = zeta_of_positive(s, 1 - fraction) - zeta_of_positive(s, 1 - q);
  return zeta_of_positive(s, fraction) + std::pow(-1, s) * mirrored;
}

// Winitzki's estimate, which is within 0.2%, refined by Halley's method.
inline double erfinv(double y) {
  const double size = std::abs(y);
  if (!(size < 1)) return size == 1 ? std::copysign(kInfinity, y) : kNan;
  constexpr double kShape = 0.147;
  const double logarithm = std::log1p(-size * size);
  const double middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  double x = size < 0.01 ? size : std::sqrt(std::sqrt(middle * middle - logarithm / kShape) - middle);
  for (int step = 0; step < 3; ++step) {
    const double excess = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    x -= excess / (2 * std::numbers::inv_sqrtpi * std::exp(-x * x) + x * excess);
  }
  return std::copysign(x, y);
}

}  // namespace oneflow::kernels::special
