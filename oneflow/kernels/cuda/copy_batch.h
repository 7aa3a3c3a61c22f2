#pragma once

#include "oneflow/kernels/cuda/copy_batch.cuh"
#include "oneflow/kernels/view.h"

namespace oneflow::cuda {

// Gathers copies that do not depend on each other, so that many take one launch. That serves a dense source which goes
// row by row to evenly spaced places; any other is copied at once.
class CopyBatch {
 public:
  void add(const kernels::View& target, const kernels::View& source);
  void flush();

 private:
  Join join_ = {};
  int64_t count_ = 0;
  int64_t most_words_ = 0;
};

}  // namespace oneflow::cuda
