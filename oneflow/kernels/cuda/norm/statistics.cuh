#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

// The arithmetic that the norms share.
namespace oneflow::cuda {

// The two sums that a norm takes in one pass: of a value, and of that value times the centred input.
template <class Number>
struct Sums {
  Number plain;
  Number weighted;

  Sums operator+(const Sums& other) const { return {plain + other.plain, weighted + other.weighted}; }
};

// Sums x - pivot and its square. A thread sums about its own first element, which over its few elements cannot cancel
// much. It then moves to the common pivot in double, where even an outlier does no harm.
template <class Number>
struct DeviationSummer {
  void add(int64_t /*row*/, Number x, Number /*g*/) {
    if (count++ == 0) own_pivot = x;
    sums.plain += x - own_pivot;
    sums.weighted += (x - own_pivot) * (x - own_pivot);
  }

  Sums<double> total() const {
    const double shift = static_cast<double>(own_pivot) - pivot;
    const double all = count * shift;
    return {sums.plain + all, sums.weighted + shift * (2.0 * sums.plain + all)};
  }

  Number pivot;
  Number own_pivot = 0;
  int count = 0;
  Sums<Number> sums = {};
};

template <class Number>
struct Moments {
  Number mean;
  Number variance;

  static Moments about(Number pivot, const Sums<double>& sums, double share) {
    const double offset = sums.plain * share;
    return {static_cast<Number>(pivot + offset),
            static_cast<Number>(std::max(sums.weighted * share - offset * offset, 0.0))};
  }
};

template <class Number>
struct GradientSummer {
  void add(int64_t /*row*/, Number x, Number g) { sums = sums + Sums<Number>{g, g * (x - centre)}; }
  Sums<double> total() const { return {sums.plain, sums.weighted}; }

  Number centre;
  Sums<Number> sums = {};
};

template <class Number>
Number inverse_deviation(Number variance, Number eps) {
  return 1 / std::sqrt(variance + eps);
}

template <class Number>
Number value_or(const Number* values, int64_t index, int absent) {
  return values != nullptr ? values[index] : static_cast<Number>(absent);
}

}  // namespace oneflow::cuda
