#include <array>

#include "oneflow/kernels/cuda/formulas/formula_ops.h"
#include "oneflow/kernels/cuda/gemm/gemm.h"

namespace oneflow::kernels {
namespace {

// A contiguous tensor as one matrix.
cuda::Matrices as_rows(const View& tensor, int64_t rows) {
  return {tensor.bytes, tensor.dtype, 1, rows, tensor.size(-1), 0, tensor.size(-1)};
}

void linear_then(const View& input, const View& weight, const View& bias, bool relu, const View& out) {
  const int64_t rows = out.numel() / out.size(-1);
  const cuda::Factor weights(weight, {});
  const cuda::Product product = {as_rows(input, rows), weights.matrices().transposed(), as_rows(out, rows)};
  if ((bias || relu) && cuda::multiply_with_cublas(product, {bias.bytes, relu})) return;
  cuda::multiply(product);
  if (bias) cuda::run_map("add", out.dtype, std::array{out, bias}, out);
  if (relu) cuda::run_map("relu", out.dtype, {&out, 1}, out);
}

}  // namespace

void matmul(const View& input, const View& other, const View& out) {
  const Ints batch = Ints(out.shape).first(out.ndim() - 2);
  const cuda::Factor left(input, batch);
  const cuda::Factor right(other, batch);
  cuda::Product product = {left.matrices(), right.matrices(), cuda::dense_matrices(out)};
  // One tall product is quicker than a batch that shares its right factor.
  if (product.right.spacing == 0 && product.left.spacing == product.left.rows * product.left.row_stride() &&
      product.left.is_row_major) {
    product.left.rows = product.out.rows *= product.out.count;
    product.left.count = product.right.count = product.out.count = 1;
  }
  cuda::multiply(product);
}

void linear(const View& input, const View& weight, const View& bias, const View& out) {
  linear_then(input, weight, bias, false, out);
}

void linear_relu(const View& input, const View& weight, const View& bias, const View& out) {
  linear_then(input, weight, bias, true, out);
}

}  // namespace oneflow::kernels
