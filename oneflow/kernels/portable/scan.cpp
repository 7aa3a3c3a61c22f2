#include <optional>

#include "oneflow/kernels/portable/folds.cuh"
#include "oneflow/kernels/portable/for_each.h"

// A scan is no loop over independent indices, so each device brings its own.
#ifdef ONEFLOW_CUDA_PLUGIN
#include "oneflow/kernels/cuda/scan.h"
#else
#include "oneflow/kernels/host/scan.h"
#endif

namespace oneflow::kernels {

void running_sum(const View& input, int64_t dim, std::optional<DType> /*dtype*/, const View& out) {
  visit_dtype(out.dtype, [&]<class T> { scan(lines_along(out, dim), RunningSum<T>{input.data<T>(), out.data<T>()}); });
}

void running_product(const View& input, int64_t dim, const View& out) {
  visit_dtype(out.dtype,
              [&]<class T> { scan(lines_along(out, dim), RunningProduct<T>{{input.data<T>(), out.data<T>()}}); });
}

void running_log_sum(const View& input, int64_t dim, const View& out) {
  visit_floating(out.dtype,
                 [&]<class T> { scan(lines_along(out, dim), RunningLogSum<T>{{input.data<T>(), out.data<T>()}}); });
}

void linear_recurrence(const View& factors, const View& terms, int64_t dim, bool backwards, const View& out) {
  visit_floating(out.dtype, [&]<class T> {
    scan(lines_along(out, dim), Recurrence<T>{factors.data<T>(), terms.data<T>(), out.data<T>()}, backwards);
  });
}

void running_extreme(const View& input, int64_t dim, bool largest, const View& out) {
  visit_dtype(input.dtype, [&]<class T> {
    scan(lines_along(out, dim), RunningExtreme<T>{input.data<T>(), largest, out.data<int64_t>()});
  });
}

// The coordinates of the first `count` true elements; missing rows are -1.
void find_true(const View& mask, int64_t count, const View& out) {
  FindTrue fold{{mask.data<uint8_t>()}, count, out.data<int64_t>(), static_cast<int>(mask.ndim()), {}};
  static_assert(std::extent_v<decltype(fold.shape)> >= kMaxRank);
  std::ranges::copy(mask.shape, fold.shape);
  fill(out, -1);
  scan({1, mask.numel(), 1}, fold);
}

void take_masked(const View& input, const View& mask, int64_t count, const View& out) {
  fill(out, 0);
  visit_bits(out.dtype, [&]<class T> {
    scan({1, mask.numel(), 1}, TakeMasked<T>{{mask.data<uint8_t>()}, input.data<T>(), count, out.data<T>()});
  });
}

void fill_masked(const View& input, const View& mask, const View& source, const View& out) {
  const Fault fault = make_fault("mask has more places to fill than source's {} elements");
  visit_bits(out.dtype, [&]<class T> {
    scan(
        {1, out.numel(), 1},
        FillMasked<T>{{mask.data<uint8_t>()}, input.data<T>(), source.data<T>(), source.numel(), fault, out.data<T>()});
  });
}

}  // namespace oneflow::kernels
