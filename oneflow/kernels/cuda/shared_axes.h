#pragma once

#include "oneflow/kernels/view.h"

namespace oneflow::kernels {

// One dimension of a copy, with its stride on each side.
struct SharedAxis {
  int64_t size;
  int64_t to;
  int64_t from;
};

// From the target's innermost, merged where both sides allow.
inline SmallVector<SharedAxis, 6> shared_axes(const View& target, const View& source) {
  const Dims strides = broadcast_strides(source.shape, source.strides, target.shape);
  SmallVector<SharedAxis, 6> axes;
  for (const int64_t dim : stride_order(target.strides)) {
    const SharedAxis axis = {.size = target.shape[dim], .to = target.strides[dim], .from = strides[dim]};
    if (axis.size == 1) continue;
    if (!axes.empty() && axis.to == axes.back().size * axes.back().to &&
        axis.from == axes.back().size * axes.back().from) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  return axes;
}

}  // namespace oneflow::kernels
