#include <algorithm>
#include <optional>
#include <string_view>

#include "oneflow/kernels/linalg/matrices.h"

// Eigenvalues of symmetric matrices, and singular values.
namespace oneflow::kernels {
namespace {

template <class T>
void decompose(char job, const Columns<T>& matrix, int64_t index, const Columns<T>& u, T* values,
               const Columns<T>& vh) {
  check_finite(matrix, index);
  const Room<int> integers(8 * std::min(matrix.rows(), matrix.columns()));
  int status = 0;
  with_workspace<T>(matrix.longer_side(), [&](T* work, int size) {
    static const Routine<T> gesdd("gesdd");
    gesdd(job, matrix.rows(), matrix.columns(), matrix.data(), matrix.stride(), values, u.data(), u.stride(), vh.data(),
          vh.stride(), work, size, integers.data(), &status);
  });
  require(status == 0, "the singular values of matrix ", index, " of the batch did not converge");
}

// With the job 'V', the eigenvectors replace the matrix.
template <class T>
void diagonalize(char job, const Columns<T>& matrix, int64_t index, std::string_view uplo, T* values) {
  const bool upper = uplo == "U" || uplo == "u";
  require(upper || uplo == "L" || uplo == "l", "UPLO must be 'L' or 'U', got '", uplo, "'");
  const int order = matrix.rows();
  for (int j = 0; j < order; ++j) {
    for (int i = upper ? j + 1 : 0; i < (upper ? order : j); ++i) matrix(i, j) = 0;
  }
  check_finite(matrix, index);
  const int integer_count = 3 + 5 * order;
  const Room<int> integers(integer_count);
  int status = 0;
  with_workspace<T>(matrix.longer_side(), [&](T* work, int size) {
    static const Routine<T> syevd("syevd");
    syevd(job, upper ? 'U' : 'L', order, matrix.data(), matrix.stride(), values, work, size, integers.data(),
          integer_count, &status);
  });
  require(status == 0, "the eigenvalues of matrix ", index, " of the batch did not converge");
}

}  // namespace

void symmetric_eigen(const View& input, std::string_view uplo, const View& eigenvalues, const View& eigenvectors) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> matrix(input, index);
    diagonalize('V', matrix, index, uplo, vector_in<T>(eigenvalues, index));
    matrix.store(eigenvectors, index);
  });
}

void symmetric_eigenvalues(const View& input, std::string_view uplo, const View& out) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    diagonalize('N', Columns<T>(input, index), index, uplo, vector_in<T>(out, index));
  });
}

void singular_value_decomposition(const View& input, bool full_matrices, std::optional<std::string_view> /*driver*/,
                                  const View& u, const View& s, const View& vh) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> left(u.size(-2), u.size(-1));
    const Columns<T> right(vh.size(-2), vh.size(-1));
    if (s.size(-1) > 0) {
      decompose(full_matrices ? 'A' : 'S', Columns<T>(input, index), index, left, vector_in<T>(s, index), right);
    } else {
      left.set_identity();
      right.set_identity();
    }
    left.store(u, index);
    right.store(vh, index);
  });
}

void singular_values(const View& input, std::optional<std::string_view> /*driver*/, const View& out) {
  for_each_matrix(input, [&]<class T>(int64_t index) {
    const Columns<T> unused(1, 1);
    decompose('N', Columns<T>(input, index), index, unused, vector_in<T>(out, index), unused);
  });
}

}  // namespace oneflow::kernels
