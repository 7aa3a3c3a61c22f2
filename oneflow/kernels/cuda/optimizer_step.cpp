#include "oneflow/kernels/cuda/optimizer_step.h"

#include "oneflow/kernels/copy.h"

namespace oneflow::kernels::optimizers {

void* Restrided::like(const View& parameter, const View& tensor, bool written) {
  if (tensor.numel() == 0 || (tensor.is_contiguous() && parameter.is_contiguous())) return tensor.bytes;
  if (is_dense(parameter.shape, parameter.strides) && is_laid_out_alike(tensor, parameter)) return tensor.bytes;
  const Dims strides = strides_in_order(parameter.shape, stride_order(parameter.strides));
  const View& dense = copies_.emplace_back(tensor, strides, written).dense.view();
  copy(dense, tensor);
  return dense.bytes;
}

void Restrided::finish() {
  for (const auto& [original, dense, written] : copies_) {
    if (written) copy(original, dense.view());
  }
  copies_.clear();
}

}  // namespace oneflow::kernels::optimizers
