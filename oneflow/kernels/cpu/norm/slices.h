#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <limits>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/view.h"

// The slices of a contiguous tensor along one dimension, in two shapes that offer the same passes. A pass calls
// body(lanes, i), where statistic[i] is the vector of an earlier pass's results that belongs to those lanes.
namespace oneflow::kernels::ONEFLOW_ISA {

template <class T>
inline constexpr T kLeast = -std::numeric_limits<T>::infinity();

// Passes over NaN. It reaches the result through the sum that follows.
inline constexpr auto kLarger = [](auto a, auto b) { return a > b ? a : b; };

// One slice along the innermost dimension.
template <class T>
struct Row {
  using Statistic = std::array<Vec<T>, 1>;

  int64_t start;
  int64_t length;

  Statistic max(const T* x) const {
    const auto element = [&](auto lanes) { return lanes.padded(lanes.load(x), kLeast<T>); };
    return {splat(fold_lanes(fold_vectors<T>(start, start + length, splat(kLeast<T>), element, kLarger), kLarger))};
  }

  template <class Term>
  Statistic sum(const Term term) const {
    const auto padded_term = [&](auto lanes) { return lanes.padded(term(lanes, 0)); };
    return {splat(sum_lanes(sum_vectors<T>(start, start + length, padded_term)))};
  }

  template <class Body>
  void for_each(const Body body) const {
    for_each_vector<T>(start, start + length, [&](auto lanes) { body(lanes, 0); });
  }

  template <class Function>
  void transform(Statistic& statistic, const Function& function) const {
    statistic[0] = function(statistic[0]);
  }
};

// Neighbouring slices along an outer dimension, one to a lane. Where there are too few to fill a vector, it holds
// several steps of each, and the slices repeat across its lanes.
template <class T>
struct Strip {
  static constexpr int64_t kMostWidth = 256;
  using Statistic = std::array<Vec<T>, kMostWidth / kLanes<T>>;

  int64_t start;
  int64_t end;
  int64_t stride;
  int64_t width;
  int64_t slices;

  Statistic max(const T* x) const {
    return fold(kLeast<T>, [&](auto lanes, int64_t) { return lanes.load(x); }, kLarger);
  }

  template <class Term>
  Statistic sum(const Term term) const {
    return fold(0, term, std::plus());
  }

  template <class Body>
  void for_each(const Body body) const {
    for (int64_t begin = start; begin < end; begin += stride) {
      int64_t i = 0;
      for_each_vector<T>(begin, std::min(end, begin + width), [&](auto lanes) { body(lanes, i++); });
    }
  }

  template <class Function>
  void transform(Statistic& statistic, const Function& function) const {
    for (int64_t i = 0; i * kLanes<T> < width; ++i) statistic[i] = function(statistic[i]);
  }

 private:
  template <class Term, class Combine>
  Statistic fold(T identity, const Term& term, const Combine& combine) const {
    Statistic result;
    std::fill_n(result.begin(), ceil_div(width, kLanes<T>), splat(identity));
    for_each([&](auto lanes, int64_t i) { result[i] = combine(result[i], lanes.padded(term(lanes, i), identity)); });
    Vec<T>& repeats = result[0];
    for (int64_t lane = width - 1; lane >= slices; --lane) {
      repeats[lane - slices] = combine(T{repeats[lane - slices]}, T{repeats[lane]});
    }
    for (int64_t lane = slices; lane < width; ++lane) repeats[lane] = repeats[lane - slices];
    return result;
  }
};

// An exponential costs a few memory accesses, so threads pay off sooner here.
constexpr int64_t grain_for_slices(int64_t elements) { return grain_for(4 * elements); }

// Calls body(slices) with a Row or a Strip, in parallel, until they cover the tensor.
template <class T, class Body>
void for_each_slice(const View& tensor, int64_t dim, const Body& body) {
  const int64_t length = tensor.size(dim);
  const int64_t inner = product(Ints(tensor.shape).subspan(wrap_dim(dim, tensor.ndim()) + 1));
  const int64_t outer = tensor.numel() / (length * inner);
  if (inner == 1) {
    return parallel_for(outer, grain_for_slices(length), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) body(Row<T>{row * length, length});
    });
  }
  const int64_t width = std::min(inner, Strip<T>::kMostWidth);
  const int64_t strips = ceil_div(inner, width);
  const int64_t steps = std::clamp<int64_t>(kLanes<T> / inner, 1, length);
  parallel_for(outer * strips, grain_for_slices(length * width), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i % strips * width;
      const int64_t start = i / strips * length * inner;
      const int64_t slices = std::min(width, inner - column);
      body(Strip<T>{start + column, start + length * inner, steps * inner, steps * slices, slices});
    }
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
