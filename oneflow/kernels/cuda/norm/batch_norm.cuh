#pragma once

#include <cstdint>

#include "oneflow/kernels/cuda/norm/channels.cuh"

namespace oneflow::cuda {

template <class T>
struct BatchNormTrain {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;
  using Summer = DeviationSummer<Number>;

  Summer begin(int64_t /*sample*/, int64_t channel) const { return {convert<Number>(input[channel * plane])}; }

  Line<Number> finish(int64_t sample, int64_t channel, const Sums<double>& sums, bool leads) const {
    const auto moments = Moments<Number>::about(begin(sample, channel).pivot, sums, share);
    const Number inverse = inverse_deviation(moments.variance, eps);
    if (leads) {
      mean[channel] = moments.mean;
      invstd[channel] = inverse;
      update(running_mean, channel, moments.mean);
      update(running_var, channel, moments.variance * unbias);
    }
    return {moments.mean, inverse * value_or(weight, channel, 1), value_or(bias, channel, 0), 0};
  }

  void update(Number* running, int64_t channel, Number value) const {
    if (running != nullptr) running[channel] = momentum * value + (1 - momentum) * running[channel];
  }

  const T* input;
  const Number* weight;
  const Number* bias;
  Number* running_mean;
  Number* running_var;
  T* out;
  Number* mean;
  Number* invstd;
  int64_t plane;
  double share;  // of one element in its channel
  Number unbias;
  Number momentum;
  Number eps;
};

template <class T>
struct BatchNormEval {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;

  Line<Number> finish(int64_t /*sample*/, int64_t channel, const Sums<double>& /*sums*/, bool /*leads*/) const {
    const Number scale = inverse_deviation(variance[channel], eps) * value_or(weight, channel, 1);
    return {mean[channel], scale, value_or(bias, channel, 0), 0};
  }

  const T* input;
  const Number* weight;
  const Number* bias;
  const Number* mean;
  const Number* variance;
  T* out;
  Number eps;
};

template <class T>
struct BatchNormBackward {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;
  using Summer = GradientSummer<Number>;

  Summer begin(int64_t /*sample*/, int64_t channel) const { return {mean[channel]}; }

  Line<Number> finish(int64_t /*sample*/, int64_t channel, const Sums<double>& sums, bool leads) const {
    const Number inverse = invstd[channel];
    const auto plain = static_cast<Number>(sums.plain);
    const Number weighted = static_cast<Number>(sums.weighted) * inverse;
    if (leads) {
      weight_grad[channel] = weighted;
      bias_grad[channel] = plain;
    }
    const Number scale = inverse * value_or(weight, channel, 1);
    return {mean[channel], -weighted * share * inverse * scale, -plain * share * scale, scale};
  }

  const T* grad;
  const T* input;
  const Number* weight;
  const Number* mean;
  const Number* invstd;
  T* out;
  Number* weight_grad;
  Number* bias_grad;
  Number share;
};

}  // namespace oneflow::cuda
