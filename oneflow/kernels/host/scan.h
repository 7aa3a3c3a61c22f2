#pragma once

#include <algorithm>
#include <array>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/portable/indices.cuh"

namespace oneflow::kernels {

// Lines that lie side by side advance together, so that memory is read in order. The fold comes by value, so that its
// fields stay in registers.
template <class Fold>
[[gnu::flatten, gnu::noinline]] void scan_lines(const Lines lines, const Fold fold, bool backwards, int64_t begin,
                                                int64_t end) {
  constexpr int64_t kAbreast = 256;
  const int64_t step = backwards ? -lines.inner : lines.inner;
  for (int64_t line = begin, count = 0; line < end; line += count) {
    count = lines.inner == 1 ? 1 : std::min({end - line, lines.inner - line % lines.inner, kAbreast});
    int64_t at = lines.start_of(line) + (backwards ? (lines.length - 1) * lines.inner : 0);
    if (count == 1) {
      auto state = fold.read(at, 0);
      fold.write(at, state);
      for (int64_t place = 1; place < lines.length; ++place) {
        at += step;
        fold.write(at, state = fold.join(state, fold.read(at, place)));
      }
      continue;
    }
    std::array<typename Fold::State, kAbreast> states;
    for (int64_t i = 0; i < count; ++i) fold.write(at + i, states[i] = fold.read(at + i, 0));
    for (int64_t place = 1; place < lines.length; ++place) {
      at += step;
      for (int64_t i = 0; i < count; ++i)
        fold.write(at + i, states[i] = fold.join(states[i], fold.read(at + i, place)));
    }
  }
}

// Runs a fold of portable/folds.cuh along each line.
template <class Fold>
void scan(const Lines& lines, const Fold& fold, bool backwards = false) {
  if (lines.length == 0) return;
  parallel_for(lines.count(), grain_for(lines.length),
               [&](int64_t begin, int64_t end) { scan_lines(lines, fold, backwards, begin, end); });
}

}  // namespace oneflow::kernels
