#pragma once

#include <algorithm>
#include <cstdint>

#include "oneflow/kernels/cpu/gemm.h"
#include "oneflow/kernels/cpu/simd/vector.h"
#include "oneflow/kernels/scratch.h"

namespace oneflow::kernels::ONEFLOW_ISA {

// A working matrix whose rows are padded to whole vectors. It starts as zeros, so its spare lanes are safe to use.
template <class T>
class Panel {
 public:
  Panel(int64_t rows, int64_t columns)
      : rows_(rows), stride_(round_up(columns, kLanes<T>)), items_(checked_numel(Dims{rows_, stride_})) {
    clear();
  }

  void clear() const { std::fill_n(items_.data(), rows_ * stride_, T{0}); }

  T* row(int64_t index) const { return items_.data() + index * stride_; }
  Matrix<T> matrix() const { return {items_.data(), stride_}; }

  // The lanes that start at a column, which must be a multiple of their number.
  Vec<T>& vector(int64_t index, int64_t column) const { return *reinterpret_cast<Vec<T>*>(row(index) + column); }

 private:
  int64_t rows_;
  int64_t stride_;
  Scratch<T> items_;
};

}  // namespace oneflow::kernels::ONEFLOW_ISA
