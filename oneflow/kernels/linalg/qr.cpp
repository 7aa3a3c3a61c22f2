#include <algorithm>
#include <cmath>
#include <limits>

#include "oneflow/kernels/linalg/matrices.h"

// The QR decomposition, and least squares.
namespace oneflow::kernels {
namespace {

// Whether the upper triangle's least singular value is surely above `rcond` times its largest.
template <class T>
bool is_well_conditioned(const Columns<T>& triangle, double rcond) {
  const Scratch<T> work(3 * triangle.columns());
  const Scratch<int> integers(triangle.columns());
  const auto estimate = [&](char norm) {
    T found = 0;
    int status = 0;
    static const Routine<T> trcon("trcon");
    trcon(norm, 'U', 'N', triangle.columns(), triangle.data(), triangle.stride(), &found, work.data(), integers.data(),
          &status);
    return double{found};
  };
  // The mean of the two bounds that ratio from below. The factor allows for their being estimates.
  return std::sqrt(estimate('1') * estimate('I')) > 2 * std::max<double>(rcond, std::numeric_limits<T>::epsilon());
}

// A tall matrix of full rank needs no pivoting, which takes several times as long. False, with the sides unchanged, if
// the rank is in doubt.
template <class T>
bool fit_full_rank(const Columns<T>& matrix, const Columns<T>& sides, double rcond) {
  const int rows = matrix.rows();
  const int columns = matrix.columns();
  const int block = std::min(columns, 64);
  const Columns<T> blocks(block, columns);
  int status = 0;
  static const Routine<T> geqrt("geqrt");
  geqrt(rows, columns, block, matrix.data(), rows, blocks.data(), block, Scratch<T>(block * columns).data(), &status);
  if (!is_well_conditioned(matrix, rcond)) return false;
  share_sides(sides, [&](T* first, int count) {
    int own_status = 0;
    static const Routine<T> gemqrt("gemqrt");
    gemqrt('L', 'T', rows, count, columns, block, matrix.data(), rows, blocks.data(), block, first, rows,
           Scratch<T>(block * count).data(), &own_status);
    static const Routine<T> trsm("trsm");
    trsm('L', 'U', 'N', 'N', columns, count, T{1}, matrix.data(), rows, first, rows);
  });
  return true;
}

// Returns the rank.
template <class T>
int fit_with_pivoting(const Columns<T>& matrix, const Columns<T>& sides, double rcond) {
  const Scratch<int> order(matrix.columns());
  std::fill_n(order.data(), matrix.columns(), 0);
  int rank = 0;
  int status = 0;
  with_workspace<T>(sides.longer_side(), [&](T* work, int size) {
    static const Routine<T> gelsy("gelsy");
    gelsy(matrix.rows(), matrix.columns(), sides.columns(), matrix.data(), matrix.stride(), sides.data(),
          sides.stride(), order.data(), static_cast<T>(rcond), &rank, work, size, &status);
  });
  return rank;
}

}  // namespace

void qr_decomposition(const View& input, bool /*complete*/, const View& q, const View& r) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> matrix(input, index);
    const int rows = matrix.rows();
    const int reflections = std::min(rows, matrix.columns());
    const Room<T> scales(reflections);
    int status = 0;
    with_workspace<T>(matrix.longer_side(), [&](T* work, int size) {
      static const Routine<T> geqrf("geqrf");
      geqrf(rows, matrix.columns(), matrix.data(), matrix.stride(), scales.data(), work, size, &status);
    });
    T* triangle = matrix_in<T>(r, index);
    for (int i = 0; i < r.size(-2); ++i) {
      for (int j = 0; j < matrix.columns(); ++j) *triangle++ = i <= j ? matrix(i, j) : 0;
    }
    if (!q) return;
    const Columns<T> basis(rows, q.size(-1));
    std::copy_n(matrix.data(), rows * reflections, basis.data());
    with_workspace<T>(matrix.longer_side(), [&](T* work, int size) {
      static const Routine<T> orgqr("orgqr");
      orgqr(rows, basis.columns(), reflections, basis.data(), basis.stride(), scales.data(), work, size, &status);
    });
    basis.store(q, index);
  });
}

void upper_factor(const View& input, const View& out) { qr_decomposition(input, false, {}, out); }

void least_squares(const View& input, const View& other, double rcond, const View& solution, const View& rank) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> matrix(input, index);
    check_finite(matrix, index);
    // The sides go in and the solution comes out, so there are rows for both. No sides would end the routine early.
    const int64_t count = other.size(-1);
    const Columns<T> sides(matrix.longer_side(), std::max<int64_t>(count, 1));
    std::fill_n(sides.data(), sides.rows() * sides.columns(), 0);
    for (int i = 0; i < matrix.rows(); ++i) {
      for (int j = 0; j < count; ++j) sides(i, j) = matrix_in<T>(other, index)[i * count + j];
    }
    const bool is_tall = matrix.rows() >= matrix.columns() && matrix.columns() > kSmall;
    const bool is_solved = is_tall && fit_full_rank(matrix, sides, rcond);
    rank.data<int64_t>()[index] =
        is_solved ? matrix.columns() : fit_with_pivoting(Columns<T>(input, index), sides, rcond);
    for (int i = 0; i < matrix.columns(); ++i) {
      for (int j = 0; j < count; ++j) matrix_in<T>(solution, index)[i * count + j] = sides(i, j);
    }
  });
}

}  // namespace oneflow::kernels
