#include <algorithm>

#include "oneflow/kernels/portable/rearrange.h"

namespace oneflow::kernels::ONEFLOW_ISA {

// The portable body is built for SSE2, which cannot shuffle bytes.
void reverse_along(const View& input, int64_t dim, const View& out) {
  const Lines lines = lines_along(out, dim);
  const int64_t length = lines.length;
  if (lines.inner > 1) return pick_along(input, dim, Reversed{length - 1}, out);
  visit_bits(out.dtype, [&]<class T> {
    parallel_for(out.numel(), kParallelGrain, [&](int64_t begin, int64_t end) {
      for (int64_t start = begin / length * length; start < end; start += length) {
        const int64_t first = std::max(begin, start) - start;
        const int64_t last = std::min(end - start, length);
        const T* line_end = input.data<T>() + start + length;
        std::reverse_copy(line_end - last, line_end - first, out.data<T>() + start + first);
      }
    });
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
