#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "oneflow/kernels/linalg/matrices.h"

// The LU decomposition, and the solutions and determinants that come from it.
namespace oneflow::kernels {
namespace {

// P A = L U, with both triangles in one matrix.
template <class T>
struct Lu {
  Lu(const View& batch, int64_t index) : factors(batch, index), pivots(factors.rows()) {
    if (factors.longer_side() <= kSmall) {
      eliminate();
      return;
    }
    static const Routine<T> getrf("getrf");
    getrf(size(), factors.columns(), factors.data(), factors.stride(), pivots.data(), &first_zero);
  }

  int size() const { return factors.rows(); }
  void check_regular(int64_t index) const { require(first_zero == 0, "matrix ", index, " of the batch is singular"); }

  // The determinant is the product of these.
  double signed_pivot(int i) const { return pivots[i] == i + 1 ? factors(i, i) : -factors(i, i); }

  double determinant() const {
    double total = 1;
    for (int i = 0; i < size(); ++i) total *= signed_pivot(i);
    return total;
  }

  void solve(const Columns<T>& sides, char form) const {
    if (size() <= kSmall && sides.columns() <= kSmall && form == 'N') {
      for (int j = 0; j < sides.columns(); ++j) substitute(&sides(0, j));
      return;
    }
    int status = 0;
    static const Routine<T> getrs("getrs");
    getrs(form, size(), sides.columns(), factors.data(), factors.stride(), pivots.data(), sides.data(), sides.stride(),
          &status);
  }

  // What getrs does for one column.
  void substitute(T* side) const {
    for (int i = 0; i < size(); ++i) std::swap(side[i], side[pivots[i] - 1]);
    for (int i = 1; i < size(); ++i) {
      T rest = side[i];
      for (int k = 0; k < i; ++k) rest -= factors(i, k) * side[k];
      side[i] = rest;
    }
    for (int i = size() - 1; i >= 0; --i) {
      T rest = side[i];
      for (int k = i + 1; k < size(); ++k) rest -= factors(i, k) * side[k];
      side[i] = rest / factors(i, i);
    }
  }

  // What getrf does.
  void eliminate() {
    const int columns = factors.columns();
    for (int k = 0; k < std::min(size(), columns); ++k) {
      const T* pivot =
          std::max_element(&factors(k, k), &factors(0, k) + size(), [](T a, T b) { return std::abs(a) < std::abs(b); });
      const auto row = static_cast<int>(pivot - &factors(0, k));
      pivots[k] = row + 1;
      if (*pivot == 0) {
        if (first_zero == 0) first_zero = k + 1;
        continue;
      }
      for (int j = 0; j < columns; ++j) std::swap(factors(k, j), factors(row, j));
      for (int i = k + 1; i < size(); ++i) {
        const T multiple = factors(i, k) /= factors(k, k);
        for (int j = k + 1; j < columns; ++j) factors(i, j) -= multiple * factors(k, j);
      }
    }
  }

  Columns<T> factors;
  Room<int> pivots;
  int first_zero = 0;  // on the diagonal of U, counting from 1
};

}  // namespace

void lu_decomposition(const View& input, bool must_be_regular, const View& factors, const View& pivots,
                      const View& info) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Lu<T> lu(input, index);
    if (must_be_regular) lu.check_regular(index);
    lu.factors.store(factors, index);
    std::copy_n(lu.pivots.data(), pivots.size(-1), vector_in<int64_t>(pivots, index));
    info.data<int64_t>()[index] = lu.first_zero;
  });
}

void pivoted_order(const View& pivots, int64_t rows, const View& out) {
  for (int64_t index = 0; index < out.numel() / rows; ++index) {
    auto* order = vector_in<int64_t>(out, index);
    std::iota(order, order + rows, 0);
    for (int64_t i = 0; i < pivots.size(-1); ++i) {
      const int64_t pivot = vector_in<int64_t>(pivots, index)[i];
      require(1 <= pivot && pivot <= rows, "pivots must lie between 1 and ", rows, ", got ", pivot);
      std::swap(order[i], order[pivot - 1]);
    }
  }
}

void solve_systems(const View& input, const View& other, const View& out) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Lu<T> lu(input, index);
    lu.check_regular(index);
    const Columns<T> sides(other, index);
    lu.solve(sides, 'N');
    sides.store(out, index);
  });
}

void determinant(const View& input, const View& out) {
  for_each_matrix(
      input, [&]<class T>(int64_t index) { out.data<T>()[index] = static_cast<T>(Lu<T>(input, index).determinant()); });
}

void log_determinant(const View& input, const View& sign, const View& logabsdet) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Lu<T> lu(input, index);
    double logarithm = 0;
    double factor = 1;  // goes into the logarithm only when it would leave the range
    bool is_negative = false;
    for (int i = 0; i < lu.size(); ++i) {
      const double pivot = lu.signed_pivot(i);
      if (!std::isnormal(factor * pivot)) logarithm += std::log(std::exchange(factor, 1));
      factor *= std::abs(pivot);
      is_negative ^= pivot < 0;
    }
    sign.data<T>()[index] = lu.first_zero == 0 ? 1 - 2 * static_cast<T>(is_negative) : 0;
    logabsdet.data<T>()[index] = static_cast<T>(logarithm + std::log(factor));
  });
}

// det(A) A^-T. Cofactors are polynomials, so nudging a singular matrix by a rounding error hardly changes them.
void cofactors(const View& input, const View& out) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Lu<T> lu(input, index);
    const std::span elements(lu.factors.data(), lu.size() * lu.size());
    const T largest = std::abs(std::ranges::max(elements, {}, [](T x) { return std::abs(x); }));
    const T nudge = std::numeric_limits<T>::epsilon() * (largest > 0 ? largest : std::numeric_limits<T>::epsilon());
    for (int i = 0; i < lu.size(); ++i) {
      if (lu.factors(i, i) == 0) lu.factors(i, i) = nudge;
    }
    const Columns<T> result(lu.size(), lu.size());
    result.set_identity();
    lu.solve(result, 'T');
    const double scale = lu.determinant();
    for (T& element : std::span(result.data(), elements.size())) element = static_cast<T>(element * scale);
    result.store(out, index);
  });
}

}  // namespace oneflow::kernels
