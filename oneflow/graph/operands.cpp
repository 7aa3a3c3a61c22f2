#include "oneflow/graph/operands.h"

#include <algorithm>

#include "oneflow/device/cuda_runtime.h"

namespace oneflow::graph {

Tensor rebased(const Tensor& tensor, Ref<Storage> storage) {
  Tensor result = tensor.metadata();
  result.impl().storage = std::move(storage);
  return result;
}

Tensor bytes_of(const Ref<Storage>& storage) {
  return {storage, {.shape = {static_cast<int64_t>(storage->size())}, .strides = {1}}, DType::UInt8};
}

std::vector<std::byte> read_bytes(const Tensor& operand) {
  std::vector<std::byte> bytes(bytes_spanned(operand));
  if (operand.local_device().is_cuda() && !bytes.empty()) {
    cuda::runtime().transfer(bytes.data(), {}, operand.data(), operand.local_device(), bytes.size());
  } else {
    std::copy_n(operand.data(), bytes.size(), bytes.begin());
  }
  return bytes;
}

bool covers_storage(const Tensor& tensor) {
  return static_cast<size_t>(tensor.numel() * size_of(tensor.dtype())) == tensor.storage().size() &&
         (tensor.is_contiguous() || is_dense(tensor.shape(), tensor.strides()));
}

bool same_layout(const Tensor& a, const Tensor& b) { return a.shape() == b.shape() && has_strides(a, b.strides()); }

}  // namespace oneflow::graph
