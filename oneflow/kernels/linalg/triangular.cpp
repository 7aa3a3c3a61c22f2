#include <algorithm>
#include <cmath>

#include "oneflow/kernels/linalg/matrices.h"

// Triangular systems, and the Cholesky decomposition.
namespace oneflow::kernels {
namespace {

// Solves a triangular system in place, for `count` columns that lie end to end.
template <class T>
void substitute(const Columns<T>& matrix, bool upper, bool unitriangular, T* sides, int count) {
  const int size = matrix.rows();
  if (size > kSmall) {
    static const Routine<T> trsm("trsm");
    return trsm('L', upper ? 'U' : 'L', 'N', unitriangular ? 'U' : 'N', size, count, T{1}, matrix.data(), size, sides,
                size);
  }
  for (T* side = sides; side != sides + count * size; side += size) {
    for (int step = 0; step < size; ++step) {
      const int i = upper ? size - 1 - step : step;
      if (!unitriangular) side[i] /= matrix(i, i);
      for (int j = upper ? 0 : i + 1; j < (upper ? i : size); ++j) side[j] -= matrix(j, i) * side[i];
    }
  }
}

// Leaves the Cholesky factor in the lower triangle. Returns 0, or the first row that is not definite, counting from 1.
template <class T>
int take_root(const Columns<T>& matrix) {
  const int size = matrix.rows();
  if (size > kSmall) {
    int failed = 0;
    static const Routine<T> potrf("potrf");
    potrf('L', size, matrix.data(), size, &failed);
    return failed;
  }
  for (int k = 0; k < size; ++k) {
    if (!(matrix(k, k) > 0)) return k + 1;
    const T root = matrix(k, k) = std::sqrt(matrix(k, k));
    for (int i = k + 1; i < size; ++i) {
      matrix(i, k) /= root;
      for (int j = k + 1; j <= i; ++j) matrix(i, j) -= matrix(i, k) * matrix(j, k);
    }
  }
  return 0;
}

}  // namespace

void solve_triangular_systems(const View& input, const View& other, bool upper, bool unitriangular, const View& out) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> matrix(input, index);
    const Columns<T> sides(other, index);
    share_sides(sides, [&](T* first, int count) { substitute(matrix, upper, unitriangular, first, count); });
    sides.store(out, index);
  });
}

void cholesky(const View& input, bool must_be_definite, const View& factor, const View& info) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> matrix(input, index);
    int failed = take_root(matrix);
    for (int j = 0; j < matrix.columns(); ++j) {
      std::fill_n(&matrix(0, j), j, 0);
      if (failed == 0 && std::isnan(matrix(j, j))) failed = j + 1;
    }
    require(failed == 0 || !must_be_definite, "matrix ", index,
            " of the batch is not positive definite within its first ", failed, " rows");
    matrix.store(factor, index);
    info.data<int64_t>()[index] = failed;
  });
}

void cholesky_inverse(const View& input, bool upper, const View& out) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> matrix(input, index);
    int first_zero = 0;
    static const Routine<T> potri("potri");
    potri(upper ? 'U' : 'L', matrix.rows(), matrix.data(), matrix.stride(), &first_zero);
    require(first_zero == 0, "matrix ", index, " of the batch is singular");
    matrix.mirror(upper);
    matrix.store(out, index);
  });
}

}  // namespace oneflow::kernels
