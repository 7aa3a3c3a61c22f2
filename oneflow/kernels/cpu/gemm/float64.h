#pragma once

#include <cstdint>

#include "oneflow/kernels/cpu/gemm.h"
#include "oneflow/kernels/cpu/gemm/pack.h"

// The float64 forms of GEMM's building blocks, for kernels that are written once for both types.
namespace oneflow::kernels::ONEFLOW_ISA {

void copy_matrix(int64_t rows, int64_t columns, Matrix<const double> source, Matrix<double> target);
void serial_gemm(GemmShape shape, Matrix<const double> a, Matrix<const double> b, Matrix<double> c);

}  // namespace oneflow::kernels::ONEFLOW_ISA
