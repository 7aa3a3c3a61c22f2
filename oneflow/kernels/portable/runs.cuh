#pragma once

#include "oneflow/kernels/portable/body.cuh"

namespace oneflow::kernels {

// A column is one of the equal shares into which each run is cut.
struct SpellRuns {
  static constexpr const char* kHeader = __FILE__;

  void operator()(int64_t run, Range columns) const {
    const int64_t start = run == 0 ? 0 : std::clamp<int64_t>(ends[run - 1], 0, total);
    const int64_t end = std::clamp(ends[run], start, total);
    const int64_t share = shares.quotient_of(end - start) + 1;
    const int64_t origin = firsts[run] - start * step;
    for (const int64_t column : columns) {
      const int64_t first = start + column * share;
      for (const int64_t i : Range{first, first + share}.before(end)) out[i] = origin + i * step;
    }
  }

  const int64_t* ends;
  const int64_t* firsts;
  int64_t step;
  int64_t total;
  Divisor shares;
  int64_t* out;
};

}  // namespace oneflow::kernels
