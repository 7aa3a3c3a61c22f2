#include <algorithm>
#include <cmath>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/norm/slices.h"
#include "oneflow/kernels/cpu/simd/math.h"
#include "oneflow/kernels/view.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// Writes exp(x - top), scaled so that each slice adds up to `mass`.
template <class T, class Slices>
void write_exponentials(const Slices& slices, const T* x, const typename Slices::Statistic& top, T mass, T* out) {
  auto scale = slices.sum([=](auto lanes, int64_t i) {
    const Vec<T> exponential = math::exp(lanes.load(x) - top[i]);
    lanes.store(out, exponential);
    return exponential;
  });
  slices.transform(scale, [&](Vec<T> sum) { return mass / sum; });
  slices.for_each([=](auto lanes, int64_t i) { lanes.store(out, lanes.load(out) * scale[i]); });
}

template <class T, class Slices>
auto sum_exponentials(const Slices& slices, const T* x, const typename Slices::Statistic& top) {
  return slices.sum([&](auto lanes, int64_t i) { return math::exp(lanes.load(x) - top[i]); });
}

const int64_t* checked_targets(const View& target, int64_t classes, int64_t ignore_index) {
  const auto* targets = target.data<int64_t>();
  for (int64_t row = 0; row < target.size(0); ++row) {
    require<ErrorKind::IndexError>(targets[row] == ignore_index || (0 <= targets[row] && targets[row] < classes),
                                   "target ", targets[row], " is out of bounds for ", classes, " classes");
  }
  return targets;
}

}  // namespace

void softmax(const View& input, int64_t dim, const View& out) {
  visit_floating(input.dtype, [&]<class T> {
    const T* x = input.data<T>();
    for_each_slice<T>(input, dim,
                      [&](auto slices) { write_exponentials(slices, x, slices.max(x), T{1}, out.data<T>()); });
  });
}

void log_softmax(const View& input, int64_t dim, const View& out) {
  visit_floating(input.dtype, [&]<class T> {
    for_each_slice<T>(input, dim, [&](auto slices) {
      const T* x = input.data<T>();
      T* y = out.data<T>();
      const auto top = slices.max(x);
      auto log_sum = sum_exponentials(slices, x, top);
      slices.transform(log_sum, [](Vec<T> sum) { return math::log(sum); });
      slices.for_each([&](auto lanes, int64_t i) { lanes.store(y, (lanes.load(x) - top[i]) - log_sum[i]); });
    });
  });
}

void softmax_backward(const View& grad, const View& output, int64_t dim, const View& out) {
  visit_floating(grad.dtype, [&]<class T> {
    for_each_slice<T>(grad, dim, [&](auto slices) {
      const T* g = grad.data<T>();
      const T* y = output.data<T>();
      T* result = out.data<T>();
      const auto expected = slices.sum([&](auto lanes, int64_t) { return lanes.load(g) * lanes.load(y); });
      slices.for_each(
          [&](auto lanes, int64_t i) { lanes.store(result, lanes.load(y) * (lanes.load(g) - expected[i])); });
    });
  });
}

void log_softmax_backward(const View& grad, const View& output, int64_t dim, const View& out) {
  visit_floating(grad.dtype, [&]<class T> {
    for_each_slice<T>(grad, dim, [&](auto slices) {
      const T* g = grad.data<T>();
      const T* y = output.data<T>();
      T* result = out.data<T>();
      const auto total = slices.sum([&](auto lanes, int64_t) { return lanes.load(g); });
      slices.for_each(
          [&](auto lanes, int64_t i) { lanes.store(result, lanes.load(g) - math::exp(lanes.load(y)) * total[i]); });
    });
  });
}

void cross_entropy(const View& input, const View& target, int64_t ignore_index, const View& loss,
                   const View& logsumexp) {
  const int64_t classes = input.size(1);
  const int64_t* targets = checked_targets(target, classes, ignore_index);
  visit_floating(input.dtype, [&]<class T> {
    parallel_for(input.size(0), grain_for_slices(classes), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* x = input.data<T>() + i * classes;
        const Row<T> row{0, classes};
        const auto top = row.max(x);
        const T largest = top[0][0];
        const T log_sum = std::log(sum_exponentials(row, x, top)[0][0]);
        logsumexp.data<T>()[i] = largest + log_sum;
        loss.data<T>()[i] = targets[i] == ignore_index ? 0 : (largest - x[targets[i]]) + log_sum;
      }
    });
  });
}

void cross_entropy_backward(const View& grad, const View& input, const View& target, const View& logsumexp,
                            int64_t ignore_index, const View& out) {
  const int64_t classes = input.size(1);
  const int64_t* targets = checked_targets(target, classes, ignore_index);
  visit_floating(input.dtype, [&]<class T> {
    parallel_for(input.size(0), grain_for_slices(classes), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        T* result = out.data<T>() + i * classes;
        if (targets[i] == ignore_index) {
          std::fill_n(result, classes, T{0});
          continue;
        }
        // Large logits leave logsumexp few digits after the point, so it only shifts and the row is normalised anew.
        const T g = grad.data<T>()[i];
        write_exponentials(Row<T>{0, classes}, input.data<T>() + i * classes, {splat(logsumexp.data<T>()[i])}, g,
                           result);
        result[targets[i]] -= g;
      }
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
