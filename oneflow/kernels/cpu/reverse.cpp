#include <algorithm>

#include "oneflow/kernels/portable/rearrange.h"

namespace oneflow::kernels::ONEFLOW_ISA {

// The portable body is built for SSE2, which cannot shuffle bytes.
void reverse_along(const View& input, int64_t dim, const View& out) {
  const Lines lines = lines_along(out, dim);
  const int64_t length = lines.length;
  if (lines.inner > 1 || lines.outer == 1) return pick_along(input, dim, Reversed{length - 1}, out);
  visit_bits(out.dtype, [&]<class T> {
    parallel_for(lines.outer, grain_for(length), [&](int64_t begin, int64_t end) {
      for (int64_t start = begin * length; start < end * length; start += length) {
        std::reverse_copy(input.data<T>() + start, input.data<T>() + start + length, out.data<T>() + start);
      }
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
