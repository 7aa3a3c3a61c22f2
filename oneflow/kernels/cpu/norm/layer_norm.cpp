#include <algorithm>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/cpu/norm/moments.h"
#include "oneflow/kernels/cpu/simd/loop.h"
#include "oneflow/kernels/scratch.h"
#include "oneflow/kernels/view.h"

// Layer normalization, and RMS normalization, which is the same without centring.
namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// The parameters' gradients are summed over chunks of at most this many rows, and then over the chunks.
constexpr int64_t kMostChunkRows = 256;

template <class T>
Moments moments_about(T pivot, const T* x, int64_t width) {
  const auto sums = sum_vectors<T>(0, width, [&](auto lanes) {
    const Vec<T> deviation = lanes.padded(lanes.load(x) - pivot);
    return Sums<Vec<T>>{deviation, deviation * deviation};
  });
  return Moments::about(pivot, total_of(sums), width);
}

template <class T>
Moments moments_of(const T* x, int64_t width) {
  if (width == 0) return {};
  const Moments moments = moments_about(x[0], x, width);
  return moments.is_accurate ? moments : moments_about(static_cast<T>(moments.mean), x, width);
}

template <class T>
void normalize_row(const T* x, int64_t width, T mean, T invstd, const T* weight, const T* bias, T* out) {
  cover_with_vectors<T>(0, width, [&](auto lanes) {
    Vec<T> y = (lanes.load(x) - mean) * invstd;
    if (weight != nullptr) y *= lanes.load(weight);
    if (bias != nullptr) y += lanes.load(bias);
    lanes.store(out, y);
  });
}

// Adds to weight_sum and bias_sum, which are padded to whole vectors.
template <class T>
void differentiate_row(const T* grad, const T* x, int64_t width, bool centred, T mean, T invstd, const T* weight,
                       T* input_grad, T* weight_sum, T* bias_sum) {
  const auto normalized = [&](auto lanes) { return lanes.padded((lanes.load(x) - mean) * invstd); };
  const auto weighted_grad = [&](auto lanes) {
    return weight != nullptr ? lanes.load(grad) * lanes.load(weight) : lanes.load(grad);
  };
  const auto sums = sum_vectors<T>(0, width, [&](auto lanes) {
    const Vec<T> y = normalized(lanes);
    const Vec<T> g = lanes.load(grad);
    const Vec<T> y_grad = weighted_grad(lanes);
    const AllLanes<T> whole{lanes.start};
    whole.store(weight_sum, whole.load(weight_sum) + g * y);
    whole.store(bias_sum, whole.load(bias_sum) + g);
    return Sums<Vec<T>>{y_grad, y_grad * y};
  });
  const T offset = centred ? sum_lanes(sums.plain) / static_cast<T>(width) : 0;
  const T slope = sum_lanes(sums.weighted) / static_cast<T>(width);
  cover_with_vectors<T>(0, width, [&](auto lanes) {
    lanes.store(input_grad, (weighted_grad(lanes) - offset - normalized(lanes) * slope) * invstd);
  });
}

template <class T>
void sum_chunks(const T* partial, int64_t chunks, int64_t stride, int64_t width, T* out) {
  parallel_for(width, grain_for(chunks), [&](int64_t begin, int64_t end) {
    cover_with_vectors<T>(begin, end, [&](auto lanes) {
      Vec<T> total{};
      for (int64_t chunk = 0; chunk < chunks; ++chunk) total += lanes.load(partial + chunk * stride);
      lanes.store(out, total);
    });
  });
}

}  // namespace

void layer_norm(const View& input, Ints normalized_shape, const View& weight, const View& bias, double eps,
                const View& out, const View& mean, const View& invstd) {
  const int64_t width = product(normalized_shape);
  visit_floating(input.dtype, [&]<class T> {
    parallel_for(mean.numel(), grain_for(width), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const T* x = input.data<T>() + row * width;
        const Moments moments = moments_of(x, width);
        const T centre = mean.data<T>()[row] = static_cast<T>(moments.mean);
        const T inverse = invstd.data<T>()[row] = static_cast<T>(inverse_deviation(moments.variance, eps));
        normalize_row(x, width, centre, inverse, weight.data<T>(), bias.data<T>(), out.data<T>() + row * width);
      }
    });
  });
}

void layer_norm_backward(const View& grad, const View& input, Ints normalized_shape, const View& weight,
                         const View& mean, const View& invstd, const View& input_grad, const View& weight_grad,
                         const View& bias_grad) {
  const int64_t width = product(normalized_shape);
  const int64_t rows = invstd.numel();
  const int64_t threads = std::clamp<int64_t>(rows / grain_for(width), 1, thread_count());
  const int64_t chunks = round_up(ceil_div(rows, kMostChunkRows), threads);
  visit_floating(input.dtype, [&]<class T> {
    const int64_t padded_width = round_up(width, kLanes<T>);
    const Scratch<T> partial(chunks * 2 * padded_width);
    parallel_for(chunks, chunks / threads, [&](int64_t begin, int64_t end) {
      for (int64_t chunk = begin; chunk < end; ++chunk) {
        T* sums = &partial[chunk * 2 * padded_width];
        std::fill_n(sums, 2 * padded_width, T{0});
        for (int64_t row = rows * chunk / chunks; row < rows * (chunk + 1) / chunks; ++row) {
          const int64_t start = row * width;
          differentiate_row(grad.data<T>() + start, input.data<T>() + start, width, static_cast<bool>(mean),
                            mean ? mean.data<T>()[row] : 0, invstd.data<T>()[row], weight.data<T>(),
                            input_grad.data<T>() + start, sums, sums + padded_width);
        }
      }
    });
    sum_chunks(partial.data(), chunks, 2 * padded_width, width, weight_grad.data<T>());
    if (bias_grad) sum_chunks(partial.data() + padded_width, chunks, 2 * padded_width, width, bias_grad.data<T>());
  });
}

void rms_norm(const View& input, Ints normalized_shape, const View& weight, double eps, const View& out,
              const View& invstd) {
  const int64_t width = product(normalized_shape);
  visit_floating(input.dtype, [&]<class T> {
    parallel_for(invstd.numel(), grain_for(width), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const T* x = input.data<T>() + row * width;
        const double squares =
            sum_lanes(sum_vectors<T>(0, width, [&](auto lanes) { return lanes.load(x) * lanes.load(x); }));
        const T inverse = invstd.data<T>()[row] =
            static_cast<T>(inverse_deviation(squares / static_cast<double>(width), eps));
        normalize_row<T>(x, width, 0, inverse, weight.data<T>(), nullptr, out.data<T>() + row * width);
      }
    });
  });
}

void rms_norm_backward(const View& grad, const View& input, Ints normalized_shape, const View& weight,
                       const View& invstd, const View& input_grad, const View& weight_grad) {
  layer_norm_backward(grad, input, normalized_shape, weight, {}, invstd, input_grad, weight_grad, {});
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
