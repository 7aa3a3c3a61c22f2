#pragma once

#include <algorithm>
#include <cmath>

#include "oneflow/base/shape.h"
#include "oneflow/device/cuda/launch.h"
#include "oneflow/kernels/cuda/scan.cuh"
#include "oneflow/kernels/scratch.h"

namespace oneflow::kernels {

inline ScanPlan plan_scan(const Lines& lines, bool backwards) {
  constexpr int64_t kEnoughBlocks = 1024;
  const int abreast = cuda::power_of_two_from(lines.inner, cuda::kWarpSize);
  const int depth = cuda::power_of_two_from(ceil_div(lines.length, ScanPlan::kRun), ScanPlan::kThreads / abreast);
  ScanPlan plan{lines, backwards, abreast, depth, 1, lines.length};
  // A piece starts by joining the totals before it, so it should be longer than they are many.
  const int64_t pieces = std::min(kEnoughBlocks / plan.tasks(), static_cast<int64_t>(std::sqrt(lines.length)));
  if (pieces > 2) {
    plan.piece_length = round_up(ceil_div(lines.length, pieces), 2 * depth * ScanPlan::kRun);
    plan.pieces = ceil_div(lines.length, plan.piece_length);
  }
  return plan;
}

// Runs a fold of portable/folds.cuh along each line. The order of the joins depends only on the shape.
template <class Fold>
void scan(const Lines& lines, const Fold& fold, bool backwards = false) {
  if (lines.count() * lines.length == 0) return;
  const ScanPlan plan = plan_scan(lines, backwards);
  const cuda::Grid grid{.blocks = {std::min<int64_t>(plan.tasks(), INT32_MAX)}, .threads = {ScanPlan::kThreads}};
  if (plan.pieces == 1) return cuda::launch(grid, Scan<Fold>{plan, nullptr, false, fold});
  const Scratch<typename Fold::State> totals(lines.count() * plan.pieces);
  for (const bool only_totals : {true, false}) cuda::launch(grid, Scan<Fold>{plan, totals.data(), only_totals, fold});
}

}  // namespace oneflow::kernels
