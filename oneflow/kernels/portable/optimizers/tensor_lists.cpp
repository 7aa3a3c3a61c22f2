#include "oneflow/kernels/portable/optimizers/tensor_lists.h"

#include <algorithm>
#include <vector>

namespace oneflow::kernels::optimizers {
namespace {

void check_selections(Views selections, Views parameters) {
  require(selections.empty() || selections.size() == parameters.size(), "expected ", parameters.size(),
          " tensors in selections, got ", selections.size());
  for (size_t i = 0; i < selections.size(); ++i) {
    require(selections[i].dtype == DType::Bool && selections[i].shape == parameters[i].shape, "expected selections[", i,
            "] to be bool of shape ", parameters[i].shape, ", got ", selections[i].dtype, " ", selections[i].shape);
  }
}

void check_length(const TensorList& list, size_t count) {
  require(list.tensors.size() == count || (list.optional && list.tensors.empty()), "expected ", count, " tensors in ",
          list.name, ", got ", list.tensors.size());
}

void check_tensors(const TensorList& list, Views parameters) {
  check_length(list, parameters.size());
  for (size_t i = 0; i < list.tensors.size(); ++i) {
    const View& tensor = list.tensors[i];
    require(is_floating(tensor.dtype), "expected ", list.name, "[", i, "] to be floating point, got ", tensor.dtype);
    require(tensor.dtype == parameters[i].dtype, "expected ", list.name, "[", i, "] to have its parameter's dtype ",
            parameters[i].dtype, ", got ", tensor.dtype);
    require(tensor.shape == parameters[i].shape, "expected ", list.name, "[", i, "] to have its parameter's shape ",
            parameters[i].shape, ", got ", tensor.shape);
    require(!list.written || !may_overlap_itself(tensor.shape, tensor.strides), "cannot write to ", list.name, "[", i,
            "], whose elements share memory: shape ", tensor.shape, ", strides ", tensor.strides);
  }
}

void check_scalars(const TensorList& list, size_t count) {
  check_length(list, count);
  for (size_t i = 0; i < list.tensors.size(); ++i) {
    const View& scalar = list.tensors[i];
    require(scalar.dtype == DType::Float32 && scalar.numel() == 1, "expected ", list.name, "[", i,
            "] to be one float32 value, got ", scalar.dtype, " of shape ", scalar.shape);
  }
}

}  // namespace

void Operands::find_scalars(size_t parameter, float** addresses) const {
  for (const TensorList& list : scalars) {
    *addresses++ = list.tensors.empty() ? nullptr : list.tensors[parameter].data<float>();
  }
}

void check_operands(const Operands& operands) {
  const Views parameters = operands.parameters();
  for (const TensorList& list : operands.scalars) check_scalars(list, parameters.size());
  check_selections(operands.selections, parameters);
  for (const TensorList& list : operands.lists) check_tensors(list, parameters);
}

bool is_laid_out_alike(const View& a, const View& b) {
  for (int64_t dim = 0; dim < a.ndim(); ++dim) {
    if (a.shape[dim] > 1 && a.strides[dim] != b.strides[dim]) return false;
  }
  return true;
}

bool has_repeats(Views tensors) {
  std::vector<const std::byte*> starts;
  starts.reserve(tensors.size());
  for (const View& tensor : tensors) {
    if (tensor.numel() > 0) starts.push_back(tensor.bytes);
  }
  std::ranges::sort(starts);
  return std::ranges::adjacent_find(starts) != starts.end();
}

}  // namespace oneflow::kernels::optimizers
