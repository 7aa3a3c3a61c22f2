#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <optional>

#include "oneflow/base/thread_pool.h"
#include "oneflow/kernels/openblas.h"
#include "oneflow/kernels/scratch.h"
#include "oneflow/kernels/view.h"

// What the factorizations share. They hand LAPACK one matrix of a batch at a time.
namespace oneflow::kernels {

using openblas::Routine;

// Item `index` of a batch of matrices or of vectors.
template <class T>
T* matrix_in(const View& batch, int64_t index) {
  return batch.data<T>() + index * batch.size(-2) * batch.size(-1);
}

template <class T>
T* vector_in(const View& batch, int64_t index) {
  return batch.data<T>() + index * batch.size(-1);
}

// Up to this side, allocating memory or calling LAPACK would take longer than the arithmetic.
constexpr int kSmall = 8;

// Scratch memory that lies on the stack if it is small.
template <class T>
class Room {
 public:
  explicit Room(int64_t count) : data_(count <= std::ssize(few_) ? few_.data() : many_.emplace(count).data()) {}

  T* data() const { return data_; }
  T& operator[](int64_t i) const { return data_[i]; }

 private:
  std::array<T, kSmall * kSmall> few_;
  std::optional<Scratch<T>> many_;
  T* data_;
};

// A working copy in LAPACK's order, column after column.
template <class T>
class Columns {
 public:
  Columns(int64_t rows, int64_t columns)
      : rows_(checked_side(rows, columns)), columns_(checked_side(columns, rows)), elements_(rows * columns) {}
  Columns(const View& batch, int64_t index) : Columns(batch.size(-2), batch.size(-1)) {
    for_each_place(
        [&, source = matrix_in<T>(batch, index)](int i, int j) { (*this)(i, j) = source[i * columns_ + j]; });
  }

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  int longer_side() const { return std::max(rows_, columns_); }
  int stride() const { return std::max(rows_, 1); }
  T* data() const { return elements_.data(); }
  T& operator()(int row, int column) const { return elements_[column * rows_ + row]; }

  void set_identity() const {
    for_each_place([&](int i, int j) { (*this)(i, j) = i == j ? 1 : 0; });
  }
  // Copies one triangle of a square matrix onto the other.
  void mirror(bool upper) const {
    for_each_place([&](int i, int j) {
      if (upper ? i > j : i < j) (*this)(i, j) = (*this)(j, i);
    });
  }
  void store(const View& batch, int64_t index) const {
    for_each_place(
        [&, target = matrix_in<T>(batch, index)](int i, int j) { target[i * columns_ + j] = (*this)(i, j); });
  }

 private:
  // LAPACK counts in 32 bits, and its workspaces take a few times a matrix's size.
  static int checked_side(int64_t side, int64_t other) {
    require(side * std::max<int64_t>(other, 1) < INT_MAX / 8, "a matrix of ", side, " by ", other, " is too large");
    return static_cast<int>(side);
  }

  // In bands, so that both orders use up their cache lines.
  template <class Body>
  void for_each_place(const Body& body) const {
    constexpr int kBand = 16;
    for (int band = 0; band < rows_; band += kBand) {
      for (int j = 0; j < columns_; ++j) {
        for (int i = band; i < std::min(band + kBand, rows_); ++i) body(i, j);
      }
    }
  }

  int rows_;
  int columns_;
  Room<T> elements_;
};

// Calls body.operator()<T>(index) for each matrix.
template <class Body>
void for_each_matrix(const View& batch, const Body& body) {
  const int64_t count = product(Ints(batch.shape).first(batch.ndim() - 2));
  visit_floating(batch.dtype, [&]<class T> {
    parallel_for(count, grain_for(256 + 4 * batch.size(-2) * batch.size(-1)), [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) body.template operator()<T>(index);
    });
  });
}

// Each right-hand side is a problem of its own, so threads share those of a lone system. Calls body(first, count).
template <class T, class Body>
void share_sides(const Columns<T>& sides, const Body& body) {
  parallel_for(sides.columns(), grain_for(int64_t{sides.rows()} * sides.rows() / 16),
               [&](int64_t begin, int64_t end) { body(&sides(0, begin), static_cast<int>(end - begin)); });
}

// Asks a routine how much working memory it wants, and then runs it with that much. `side` is the longest of its
// matrices'.
template <class T, class Call>
void with_workspace(int side, const Call& routine) {
  if (side <= kSmall) {
    std::array<T, 8 * kSmall * kSmall> plenty;  // gesdd needs most, at under 5 squares
    return routine(plenty.data(), static_cast<int>(plenty.size()));
  }
  T wanted = 0;
  routine(&wanted, -1);
  const int size = static_cast<int>(wanted * 1.001) + 1;  // a float may have rounded it down
  routine(Scratch<T>(size).data(), size);
}

// The iterative routines may never finish otherwise.
template <class T>
void check_finite(const Columns<T>& matrix, int64_t index) {
  const std::span elements(matrix.data(), matrix.rows() * matrix.columns());
  require(std::ranges::all_of(elements, [](T x) { return std::isfinite(x); }), "matrix ", index,
          " of the batch holds NaN or infinity");
}

}  // namespace oneflow::kernels
