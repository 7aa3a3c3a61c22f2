#include "oneflow/kernels/cpu/gemm/float64.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/openblas.h"
#include "oneflow/kernels/scratch.h"

namespace oneflow::kernels::ONEFLOW_ISA {
namespace {

// OpenBLAS takes sizes and strides as 32-bit integers.
constexpr int64_t kLargestInt = std::numeric_limits<int>::max() / 2;
constexpr int64_t kCopiedBlock = 512;

// Nothing, if BLAS cannot read a matrix with these strides.
std::optional<openblas::Operand> as_operand(Matrix<const double> matrix, int64_t rows, int64_t columns) {
  for (const bool transposed : {false, true}) {
    const int64_t stride = rows == 1 ? std::min(columns, kLargestInt) : matrix.row_stride;
    const bool adjacent = matrix.column_stride == 1 || columns == 1;
    if (adjacent && (rows == 1 || stride >= columns) && stride <= kLargestInt) {
      return openblas::Operand{matrix.data, static_cast<int>(stride), transposed};
    }
    matrix = matrix.transposed();
    std::swap(rows, columns);
  }
  return std::nullopt;
}

openblas::Operand read_or_copy(Matrix<const double> matrix, int64_t rows, int64_t columns,
                               std::optional<Scratch<double>>& copy) {
  if (const auto operand = as_operand(matrix, rows, columns)) return *operand;
  double* dense = copy.emplace(rows * columns).data();
  copy_matrix(rows, columns, matrix, {dense, columns});
  return {dense, static_cast<int>(columns), false};
}

// y = a x + beta y. dgemm would pack a first, which takes longer than the product. BLAS sees a row-major a transposed.
void multiply_vector(int rows, int depth, openblas::Operand a, const double* x, int x_stride, double beta, double* y,
                     int y_stride) {
  static const openblas::Routine<double> gemv("gemv");
  gemv(a.transposed ? "N" : "T", a.transposed ? rows : depth, a.transposed ? depth : rows, 1.0, a.data, a.row_stride, x,
       x_stride, beta, y, y_stride);
}

void multiply_block(GemmShape shape, Matrix<const double> a, Matrix<const double> b, Matrix<double> c) {
  std::optional<Scratch<double>> a_copy;
  std::optional<Scratch<double>> b_copy;
  const auto m = static_cast<int>(shape.m);
  const auto n = static_cast<int>(shape.n);
  const auto k = static_cast<int>(shape.k);
  const openblas::Operand left = read_or_copy(a, m, k, a_copy);
  const openblas::Operand right = read_or_copy(b, k, n, b_copy);
  const double beta = shape.accumulate ? 1.0 : 0.0;
  const int c_stride = m == 1 ? n : static_cast<int>(c.row_stride);
  if (n == 1) {
    multiply_vector(m, k, left, right.data, right.transposed ? 1 : right.row_stride, beta, c.data, c_stride);
  } else if (m == 1) {
    multiply_vector(n, k, {right.data, right.row_stride, !right.transposed}, left.data,
                    left.transposed ? left.row_stride : 1, beta, c.data, 1);
  } else {
    openblas::dgemm(m, n, k, left, right, beta, c.data, c_stride);
  }
}

// Up to this many multiplications take less time than a call of BLAS.
constexpr int64_t kTiny = 256;

void multiply_tiny(GemmShape shape, Matrix<const double> a, Matrix<const double> b, Matrix<double> c) {
  for (int64_t row = 0; row < shape.m; ++row) {
    for (int64_t column = 0; column < shape.n; ++column) {
      double sum = shape.accumulate ? *c.from(row, column).data : 0;
      for (int64_t k = 0; k < shape.k; ++k) sum += *a.from(row, k).data * *b.from(k, column).data;
      *c.from(row, column).data = sum;
    }
  }
}

}  // namespace

void copy_matrix(int64_t rows, int64_t columns, Matrix<const double> source, Matrix<double> target) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      *target.from(row, column).data = *source.from(row, column).data;
  }
}

void serial_gemm(GemmShape shape, Matrix<const double> a, Matrix<const double> b, Matrix<double> c) {
  const auto [m, n, k, accumulate] = shape;
  for (int64_t row = 0; row < m && k == 0 && !accumulate; ++row) std::fill_n(c.from(row, 0).data, n, 0.0);
  const int64_t block = as_operand(a, m, k) && as_operand(b, k, n) ? kLargestInt : kCopiedBlock;
  const int64_t row_block = c.row_stride <= kLargestInt ? block : 1;
  for (int64_t row = 0; row < m; row += row_block) {
    for (int64_t column = 0; column < n; column += block) {
      for (int64_t depth = 0; depth < k; depth += block) {
        const GemmShape part = {std::min(row_block, m - row), std::min(block, n - column), std::min(block, k - depth),
                                accumulate || depth > 0};
        multiply_block(part, a.from(row, depth), b.from(depth, column), c.from(row, column));
      }
    }
  }
}

void gemm(GemmShape shape, Matrix<const double> a, Matrix<const double> b, Matrix<double> c) {
  const int64_t m = shape.m;
  const int64_t n = shape.n;
  const int64_t k = shape.k;
  if (std::max({m, n, k}) <= kTiny && m * n * k <= kTiny) return multiply_tiny(shape, a, b, c);
  // Each thread packs the whole of the operand that is not split, so that should be the smaller one.
  constexpr int64_t kProductsPerElement = 4;  // in the time of one element of memory-bound work
  const bool split_rows = m >= n;
  parallel_for(std::max(m, n), grain_for(std::min(m, n) * k / kProductsPerElement), [&](int64_t begin, int64_t end) {
    if (split_rows) {
      serial_gemm({end - begin, n, k, shape.accumulate}, a.from(begin, 0), b, c.from(begin, 0));
    } else {
      serial_gemm({m, end - begin, k, shape.accumulate}, a, b.from(0, begin), c.from(0, begin));
    }
  });
}

}  // namespace oneflow::kernels::ONEFLOW_ISA
