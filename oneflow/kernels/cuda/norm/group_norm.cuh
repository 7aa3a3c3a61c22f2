#pragma once

#include <cstdint>

#include "oneflow/kernels/cuda/norm/channels.cuh"

// Each direction takes three launches: sums for each channel, a warp that pools them for each group, and the writing.
namespace oneflow::cuda {

struct Groups {
  // Groups are counted over the whole batch.
  int64_t of(int64_t sample, int64_t channel) const { return width.quotient_of(sample * channels + channel); }

  int64_t first_element(int64_t group) const {
    const int64_t within = in_sample.peel(group);
    return group * channels * pixels + within * width * plane;
  }

  int64_t count;
  kernels::Divisor in_sample;
  kernels::Divisor width;
  int64_t channels;
  int64_t pixels;
  int64_t plane;
  double share;  // of one element in its group
};

struct GroupSums {
  // Adds up term(sample, channel, its sums) over the channels of this block's group.
  template <class Term>
  Sums<double> pool(const Term& term) const {
    int64_t sample = blockIdx.x;
    const int64_t first = groups.in_sample.peel(sample) * groups.width;
    Sums<double> total = {};
    for (const int64_t channel : kernels::Range{first + threadIdx.x, first + groups.width, kWarpSize}) {
      Sums<double> sums = {};
      for (int part = 0; part < parts; ++part)
        sums = sums + partial[(sample * parts + part) * groups.channels + channel];
      total = total + term(sample, channel, sums);
    }
    return warp_reduce(total, Plus{});
  }

  Groups groups;
  const Sums<double>* partial;
  int parts;
};

template <class T>
struct GroupDeviations {
  static constexpr const char* kHeader = __FILE__;
  using Summer = DeviationSummer<Wide<T>>;

  Summer begin(int64_t sample, int64_t channel) const {
    return {convert<Wide<T>>(input[groups.first_element(groups.of(sample, channel))])};
  }

  Groups groups;
  const T* input;
};

template <class T>
struct GroupMoments {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;

  void operator()() const {
    const Sums<double> total = sums.pool([](int64_t, int64_t, const Sums<double>& own) { return own; });
    if (threadIdx.x != 0) return;
    const auto pivot = convert<Number>(input[sums.groups.first_element(blockIdx.x)]);
    const auto moments = Moments<Number>::about(pivot, total, sums.groups.share);
    mean[blockIdx.x] = moments.mean;
    invstd[blockIdx.x] = inverse_deviation(moments.variance, eps);
  }

  GroupSums sums;
  const T* input;
  Number* mean;
  Number* invstd;
  Number eps;
};

template <class T>
struct GroupNorm {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;

  Line<Number> finish(int64_t sample, int64_t channel, const Sums<double>& /*sums*/, bool /*leads*/) const {
    const int64_t group = groups.of(sample, channel);
    return {mean[group], invstd[group] * value_or(weight, channel, 1), value_or(bias, channel, 0), 0};
  }

  Groups groups;
  const T* input;
  const Number* weight;
  const Number* bias;
  const Number* mean;
  const Number* invstd;
  T* out;
};

template <class T>
struct GroupGradients {
  static constexpr const char* kHeader = __FILE__;
  using Summer = GradientSummer<Wide<T>>;

  Summer begin(int64_t sample, int64_t channel) const { return {mean[groups.of(sample, channel)]}; }

  Groups groups;
  const T* grad;
  const T* input;
  const Wide<T>* mean;
};

// Writes each sample's gradients of the parameters, and what each group takes away from its input's gradient.
template <class Number>
struct GroupCorrections {
  static constexpr const char* kHeader = __FILE__;

  void operator()() const {
    const double inverse = invstd[blockIdx.x];
    const Sums<double> total = sums.pool([&](int64_t sample, int64_t channel, const Sums<double>& own) {
      bias_grads[sample * sums.groups.channels + channel] = static_cast<Number>(own.plain);
      weight_grads[sample * sums.groups.channels + channel] = static_cast<Number>(own.weighted * inverse);
      const double share = inverse * value_or(weight, channel, 1) * sums.groups.share;
      return Sums<double>{own.plain * share, own.weighted * share * inverse * inverse};
    });
    if (threadIdx.x == 0) out[blockIdx.x] = {static_cast<Number>(total.plain), static_cast<Number>(total.weighted)};
  }

  GroupSums sums;
  const Number* weight;
  const Number* invstd;
  Number* weight_grads;
  Number* bias_grads;
  Sums<Number>* out;
};

template <class T>
struct GroupNormBackward {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;

  Line<Number> finish(int64_t sample, int64_t channel, const Sums<double>& /*sums*/, bool /*leads*/) const {
    const int64_t group = groups.of(sample, channel);
    return {mean[group], -corrections[group].weighted, -corrections[group].plain,
            invstd[group] * value_or(weight, channel, 1)};
  }

  Groups groups;
  const T* grad;
  const T* input;
  const Number* weight;
  const Number* mean;
  const Number* invstd;
  const Sums<Number>* corrections;
  T* out;
};

}  // namespace oneflow::cuda
