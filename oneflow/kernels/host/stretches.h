#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "oneflow/base/function_ref.h"
#include "oneflow/kernels/portable/optimizers/tensor_lists.h"
#include "oneflow/kernels/view.h"

// The CPU's walk for an optimizer's step: over many parameters at once, with their gradients and their state.
namespace oneflow::kernels::optimizers {

inline constexpr size_t kMostTensorLists = 6;

// Matching elements of one parameter's tensors, adjacent in memory, in float32 or float64. An empty list gives null.
struct Stretch {
  size_t parameter;
  DType dtype;
  int64_t count;
  std::array<std::byte*, kMostTensorLists> bytes;

  template <class T>
  T* data(size_t list) const {
    return reinterpret_cast<T*>(bytes[list]);
  }
};

// Calls update() until it has seen every selected element once, with the work shared evenly among threads. Tensors of
// 16 bits, or laid out unlike their parameter, pass through a buffer.
void for_each_stretch(const Operands& operands, FunctionRef<void(const Stretch&)> update);

}  // namespace oneflow::kernels::optimizers
