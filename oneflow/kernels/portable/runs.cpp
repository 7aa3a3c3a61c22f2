#include "oneflow/kernels/portable/runs.cuh"

#include "oneflow/kernels/portable/for_each.h"

namespace oneflow::kernels {

void spell_runs(const View& ends, const View& firsts, int64_t step, int64_t total, const View& out) {
  constexpr int64_t kShare = 256;
  const int64_t length = ceil_div(total, ends.numel());
  const int64_t shares = ceil_div(length, kShare);
  const SpellRuns body{ends.data<int64_t>(), firsts.data<int64_t>(), step, total, shares, out.data<int64_t>()};
  for_each_row(ends.numel(), shares, body, {.cost = 2 * length / shares});
}

}  // namespace oneflow::kernels
