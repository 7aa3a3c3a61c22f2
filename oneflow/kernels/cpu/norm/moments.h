#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "oneflow/kernels/cpu/simd/vector.h"

namespace oneflow::kernels::ONEFLOW_ISA {

// The two sums that a norm takes in one pass: of a value, and of that value times the centred input.
template <class Value>
struct Sums {
  Value plain;
  Value weighted;

  friend Sums operator+(const Sums& a, const Sums& b) { return {a.plain + b.plain, a.weighted + b.weighted}; }
};

template <class V>
inline Sums<double> total_of(const Sums<V>& sums) {
  return {sum_lanes(sums.plain), sum_lanes(sums.weighted)};
}

// Mean and variance from one pass that sums x - pivot and its square. Any element makes a good pivot unless it is an
// outlier. Then the variance cancels, and the pass is repeated about the mean.
struct Moments {
  double mean;
  double variance;
  bool is_accurate;

  static Moments about(double pivot, Sums<double> sums, int64_t count) {
    constexpr double kMostCancellation = 8;
    const double share = 1 / static_cast<double>(count);
    const double offset = sums.plain * share;
    const double variance = std::max(sums.weighted * share - offset * offset, 0.0);
    return {pivot + offset, variance, !(offset * offset > kMostCancellation * variance)};
  }
};

inline double inverse_deviation(double variance, double eps) { return 1 / std::sqrt(variance + eps); }

}  // namespace oneflow::kernels::ONEFLOW_ISA
