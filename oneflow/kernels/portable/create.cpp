#include "oneflow/kernels/portable/create.cuh"

#include <optional>

#include "oneflow/kernels/portable/for_each.h"

namespace oneflow::kernels {

void leave_uninitialised(Ints /*size*/, Ints /*stride*/, std::optional<DType> /*dtype*/, const View& /*out*/) {}

void progression(int64_t count, const View& start, const View& step, DType dtype, int64_t first, const View& out) {
  const auto run = [&]<class Exact> {
    visit_dtype(dtype,
                [&]<class T> { for_each_row(1, count, Progression<T, Exact>{start, step, first, out.data<T>()}); });
  };
  if (is_floating(start.dtype) || is_floating(step.dtype)) {
    run.operator()<double>();
  } else {
    run.operator()<int64_t>();
  }
}

}  // namespace oneflow::kernels
