#pragma once

#include <cstdint>

#include "oneflow/kernels/cuda/norm/channels.cuh"
#include "oneflow/kernels/cuda/norm/slices.cuh"

// Layer normalization, and RMS normalization, which is the same without a mean.
namespace oneflow::cuda {

template <class T, int N>
struct LayerNorm {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;

  void operator()() const {
    const Slice<T, N> row(slices);
    const Number share = 1 / static_cast<Number>(slices.length);
    Number centre = 0;
    if (mean != nullptr) {
      const auto pivot = convert<Number>(input[row.offset_of(0)]);
      centre = pivot + share * row.sum(input, [&](Number x) { return x - pivot; });
      if (row.leads()) mean[row.index()] = centre;
    }
    const Number squares = row.sum(input, [&](Number x) { return (x - centre) * (x - centre); });
    const Number inverse = inverse_deviation(squares * share, eps);
    if (row.leads()) invstd[row.index()] = inverse;
    row.read(input, [&](int64_t column, const Packet<T, N>& x) {
      const auto scale = Packet<Number, N>::at_or(weight, column, 1);
      const auto shift = Packet<Number, N>::at_or(bias, column, 0);
      row.write(out, column, [&](int lane) { return (x[lane] - centre) * inverse * scale[lane] + shift[lane]; });
    });
  }

  Slices slices;
  const T* input;
  const Number* weight;
  const Number* bias;
  T* out;
  Number* mean;
  Number* invstd;
  Number eps;
};

template <class T, int N>
struct LayerNormBackward {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;

  void operator()() const {
    const Slice<T, N> row(slices);
    const Number centre = value_or(mean, row.index(), 0);
    const Number inverse = invstd[row.index()];
    Sums<Number> sums = {};
    row.read(grad, input, [&](int64_t column, const Packet<T, N>& g, const Packet<T, N>& x) {
      const auto scale = Packet<Number, N>::at_or(weight, column, 1);
      for_each_lane<N>([&](int lane) {
        const Number scaled = g[lane] * scale[lane];
        sums = sums + Sums<Number>{scaled, scaled * (x[lane] - centre)};
      });
    });
    sums = row.reduce(sums);
    const Number share = 1 / static_cast<Number>(slices.length);
    const Number offset = mean != nullptr ? sums.plain * share : 0;
    const Number slope = sums.weighted * inverse * share * inverse;
    row.read(grad, input, [&](int64_t column, const Packet<T, N>& g, const Packet<T, N>& x) {
      const auto scale = Packet<Number, N>::at_or(weight, column, 1);
      row.write(out, column,
                [&](int lane) { return (g[lane] * scale[lane] - offset - (x[lane] - centre) * slope) * inverse; });
    });
  }

  Slices slices;
  const T* grad;
  const T* input;
  const Number* weight;
  const Number* mean;
  const Number* invstd;
  T* out;
};

// Each column is a channel.
template <class T>
struct LayerNormParameterGrads {
  static constexpr const char* kHeader = __FILE__;
  using Number = Wide<T>;

  struct Summer {
    void add(int64_t row, Number x, Number g) {
      sums = sums + Sums<Number>{g, g * (x - value_or(mean, row, 0)) * invstd[row]};
    }
    Sums<double> total() const { return {sums.plain, sums.weighted}; }

    const Number* mean;
    const Number* invstd;
    Sums<Number> sums = {};
  };

  Summer begin(int64_t /*sample*/, int64_t /*column*/) const { return {mean, invstd}; }

  Line<Number> finish(int64_t /*sample*/, int64_t column, const Sums<double>& sums, bool leads) const {
    if (leads) weight_grad[column] = static_cast<Number>(sums.weighted);
    if (leads && bias_grad != nullptr) bias_grad[column] = static_cast<Number>(sums.plain);
    return {};
  }

  const T* grad;
  const T* input;
  const Number* mean;
  const Number* invstd;
  Number* weight_grad;
  Number* bias_grad;
};

}  // namespace oneflow::cuda
