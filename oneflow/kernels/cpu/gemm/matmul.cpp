#include <algorithm>
#include <type_traits>
#include <utility>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/chained.h"
#include "oneflow/kernels/cpu/gemm.h"
#include "oneflow/kernels/cpu/gemm/blocking.h"
#include "oneflow/kernels/cpu/gemm/epilogue.h"
#include "oneflow/kernels/cpu/gemm/float32.h"
#include "oneflow/kernels/portable/views.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

Ints batch_of(const Dims& dims) { return Ints(dims).first(dims.size() - 2); }

// The matrices of a tensor, broadcast to a batch shape.
struct Stack {
  const View& view;
  Ints batch;
  Dims strides = broadcast_strides(batch_of(view.shape), batch_of(view.strides), batch);

  template <class T>
  Matrix<const T> at(int64_t index) const {
    const T* data = view.data<T>();
    for (size_t dim = batch.size(); dim-- > 0; index /= batch[dim]) data += index % batch[dim] * strides[dim];
    return {data, view.stride(-2), view.stride(-1)};
  }

  // Whether each matrix starts `step` elements after the one before.
  bool is_spaced_by(int64_t step) const {
    for (size_t dim = batch.size(); dim-- > 0; step *= batch[dim]) {
      if (batch[dim] != 1 && strides[dim] != step) return false;
    }
    return true;
  }
};

// One row of the product, in the loop order that reads b's memory in order.
template <class T>
void multiply_integer_row(GemmShape shape, Matrix<const T> a, Matrix<const T> b, T* __restrict sums) {
  const bool takes_dots = a.column_stride == 1 && b.row_stride == 1;
  std::fill_n(sums, shape.n, T{});
  for (int64_t j = 0; takes_dots && j < shape.n; ++j) {
    const T* column = b.from(0, j).data;
    for (int64_t k = 0; k < shape.k; ++k) sums[j] = static_cast<T>(sums[j] + a.data[k] * column[k]);
  }
  for (int64_t k = 0; !takes_dots && k < shape.k; ++k) {
    const T factor = *a.from(0, k).data;
    const T* row = b.from(k, 0).data;
    if (b.column_stride == 1) {
      for (int64_t j = 0; j < shape.n; ++j) sums[j] = static_cast<T>(sums[j] + factor * row[j]);
    } else {
      for (int64_t j = 0; j < shape.n; ++j) sums[j] = static_cast<T>(sums[j] + factor * row[j * b.column_stride]);
    }
  }
}

template <class T>
void multiply_integers(GemmShape shape, Matrix<const T> a, Matrix<const T> b, Matrix<T> c) {
  parallel_for(shape.m, grain_for(shape.n * shape.k), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) multiply_integer_row(shape, a.from(row, 0), b, c.from(row, 0).data);
  });
}

template <class T>
void multiply_stacks(const Stack& left, const Stack& right, T* out) {
  int64_t count = product(left.batch);
  GemmShape shape = {left.view.size(-2), right.view.size(-1), left.view.size(-1)};
  if (right.is_spaced_by(0) && left.is_spaced_by(shape.m * left.view.stride(-2))) shape.m *= std::exchange(count, 1);
  const int64_t area = shape.m * shape.n;
  const int64_t threads = threads_for(static_cast<double>(count * area) * static_cast<double>(shape.k));
  // Threads take whole matrices while there are enough to go round, and then share each of the rest.
  const bool large = threads_for(static_cast<double>(area) * static_cast<double>(shape.k)) > 1;
  const int64_t left_over = large ? count % threads : 0;
  const int64_t shared = count == 1 ? 1 : left_over;
  const auto multiply = [&](int64_t i) {
    const Matrix<T> c = {out + i * area, shape.n};
    if constexpr (std::is_integral_v<T>) {
      multiply_integers(shape, left.at<T>(i), right.at<T>(i), c);
    } else if constexpr (std::is_same_v<T, float>) {
      if (i >= shared) return serial_gemm(shape, left.at<T>(i), right.at<T>(i), c);
      gemm(shape, left.at<T>(i), right.at<T>(i), c);
    } else {
      gemm(shape, left.at<T>(i), right.at<T>(i), c);
    }
  };
  for (int64_t i = 0; i < shared; ++i) multiply(i);
  if (shared == count) return;
  parallel_tasks(threads, [&](int64_t task) {
    const Range mine = Range{shared, count}.part(task, threads);
    for (int64_t i = mine.begin; i < mine.end; ++i) multiply(i);
  });
}

}  // namespace

void matmul(const View& input, const View& other, const View& out) {
  if (input.size(-1) == 0 && is_floating(out.dtype)) return fill(out, 0);
  const Stack left = {input, batch_of(out.shape)};
  const Stack right = {other, batch_of(out.shape)};
  visit_dtype(out.dtype, [&]<class T> {
    if constexpr (kIsHalf<T> || std::is_same_v<T, bool>) {
      fail<ErrorKind::NotImplementedError>("matrices of ", out.dtype, " cannot be multiplied");
    } else {
      multiply_stacks(left, right, out.data<T>());
    }
  });
}

void linear(const View& input, const View& weight, const View& bias, const View& out) {
  const int64_t features = weight.size(0);
  const GemmShape shape = {out.numel() / features, features, weight.size(1)};
  visit_floating(out.dtype, [&]<class T> {
    const Matrix<const T> a = {input.data<T>(), shape.k};
    const Matrix<const T> b = {weight.data<T>(), weight.stride(1), weight.stride(0)};
    const Matrix<T> c = {out.data<T>(), features};
    if constexpr (std::is_same_v<T, float>) {
      gemm_with_bias(shape, a, b, bias.data<T>(), c);
    } else {
      for (int64_t row = 0; bias && row < shape.m; ++row) std::copy_n(bias.data<T>(), features, c.from(row, 0).data);
      gemm({shape.m, shape.n, shape.k, static_cast<bool>(bias)}, a, b, c);
    }
  });
}

void linear_relu(const View& input, const View& weight, const View& bias, const View& out) {
  linear(input, weight, bias, out);
  visit_floating(out.dtype, [&]<class T> {
    parallel_for(out.numel(), kParallelGrain, [data = out.data<T>()](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) data[i] = data[i] <= 0 ? 0 : data[i];
    });
  });
}

void matmul_then(const View& input, const View& other, const View& out, const MapChain& chain) {
  const Epilogue epilogue = {chain, out};
  if (out.ndim() > 2) {
    matmul(input, other, out);
    return epilogue.run_on_all();
  }
  gemm_with_bias({out.size(0), out.size(1), input.size(1)}, {input.data<float>(), input.stride(0), input.stride(1)},
                 {other.data<float>(), other.stride(0), other.stride(1)}, nullptr, {out.data<float>(), out.size(1)},
                 &epilogue);
}

void linear_then(const View& input, const View& weight, const View& bias, const View& out, const MapChain& chain) {
  const Epilogue epilogue = {chain, out};
  const GemmShape shape = {out.numel() / weight.size(0), weight.size(0), weight.size(1)};
  gemm_with_bias(shape, {input.data<float>(), shape.k}, {weight.data<float>(), weight.stride(1), weight.stride(0)},
                 bias.data<float>(), {out.data<float>(), shape.n}, &epilogue);
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
