#pragma once

#include <cstdint>

#include "oneflow/base/shape.h"
#include "oneflow/kernels/cpu/gemm.h"
#include "oneflow/kernels/cpu/gemm/prefetch.h"
#include "oneflow/kernels/cpu/simd/vector.h"

namespace oneflow::kernels::ONEFLOW_ISA {

// The piece of a product that is summed in registers. It takes three quarters of them, and the operands the rest.
inline constexpr int64_t kTileRows = 6;
inline constexpr int64_t kTileVectors = kVectorRegisters / 8;
inline constexpr int64_t kTileColumns = kTileVectors * kLanes<float>;

struct Epilogue;

// Where a product goes: one matrix with adjacent columns, or several side by side, such as the images of a batch.
struct Target {
  float* data;
  int64_t row_stride;
  const float* row_bias = nullptr;  // the biases apply only if the product does not accumulate
  const float* column_bias = nullptr;
  int64_t width = INT64_MAX;  // of each matrix
  int64_t matrix_stride = 0;
  int64_t first_column = 0;            // within the first matrix
  const Epilogue* epilogue = nullptr;  // for multiply_blocks, if the product is the whole result

  Target from(int64_t row, int64_t column) const;

  // One element, which has to lie in the first matrix.
  void write(int64_t row, int64_t column, float sum, bool accumulate) const {
    float& element = data[row * row_stride + first_column + column];
    const float bias = (row_bias == nullptr ? 0 : row_bias[row]) + (column_bias == nullptr ? 0 : column_bias[column]);
    element = sum + (accumulate ? element : bias);
  }
};

// Multiplies on this thread with no packing, so b should be in cache. Its columns are adjacent, and each row can be
// read up to a whole number of vectors.
void multiply_tiles(GemmShape shape, Matrix<const float> a, Matrix<const float> b, const Target& c,
                    PrefetchQueue* queue = nullptr);

// How many steps along the depth its tiles take in all.
constexpr int64_t tile_steps(GemmShape shape) {
  return ceil_div(shape.m, kTileRows) * ceil_div(shape.n, kTileColumns) * shape.k;
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
