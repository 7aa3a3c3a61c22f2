#pragma once

#include "oneflow/kernels/cpu/gemm/float64.h"
#include "oneflow/kernels/cpu/gemm/tile.h"

// A product of blocks that already sit in the cache, on this thread. b is not packed, so it must have adjacent columns
// and rows of whole vectors, as a Panel does.
namespace oneflow::kernels::ONEFLOW_ISA {

inline void small_gemm(GemmShape shape, Matrix<const float> a, Matrix<const float> b, Matrix<float> c) {
  multiply_tiles(shape, a, b, {.data = c.data, .row_stride = c.row_stride});
}

inline void small_gemm(GemmShape shape, Matrix<const double> a, Matrix<const double> b, Matrix<double> c) {
  serial_gemm(shape, a, b, c);
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
