#include "oneflow/functional/helpers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "oneflow/schema/dtype_rules.h"
#include "oneflow/schema/infer.h"
#include "oneflow/vm/vm.h"

namespace oneflow::helpers {

int64_t smaller(int64_t a, int64_t b) { return std::min(a, b); }
int64_t larger(int64_t a, int64_t b) { return std::max(a, b); }
double factorial(int64_t n) { return std::tgamma(static_cast<double>(n) + 1); }

double epsilon(DType dtype) {
  require(is_floating(dtype), "expected a floating dtype, got ", dtype);
  if (is_half(dtype)) return dtype == DType::Float16 ? 0x1p-10 : 0x1p-7;
  return dtype == DType::Float32 ? 0x1p-23 : 0x1p-52;
}

double largest_finite(DType dtype) {
  const int wide_exponent = dtype == DType::Float64 ? 1023 : 127;
  return std::ldexp(2 - epsilon(dtype), dtype == DType::Float16 ? 15 : wide_exponent);
}

int64_t end_of_integers(DType dtype) {
  if (is_floating(dtype)) return static_cast<int64_t>(2 / epsilon(dtype)) + 1;
  if (dtype == DType::Int64) return INT64_MAX;
  return dtype == DType::Bool ? 2 : int64_t{1} << (8 * size_of(dtype) - (dtype == DType::UInt8 ? 0 : 1));
}

DType integers_as_wide_as(DType dtype) {
  if (is_half(dtype)) return DType::Int16;
  return dtype == DType::Float32 ? DType::Int32 : DType::Int64;
}

DType result_type(const TensorList& tensors) {
  Promotion promotion;
  for (const Tensor& tensor : tensors) promotion.add(tensor);
  return promotion.result();
}

void check_representable(const Tensor& number, DType dtype) {
  if (!number.is_weak() || number.dtype() == dtype) return;
  const auto value = vm::item<double>(number);
  const bool fits = visit_dtype(dtype, [&]<class T> {
    if constexpr (std::is_same_v<T, bool>) {
      return true;
    } else if constexpr (std::is_integral_v<T>) {
      // A negative integer wraps around in an unsigned dtype.
      const auto highest = static_cast<double>(std::numeric_limits<T>::max());
      return value < highest + 1 && value >= (std::is_signed_v<T> ? -highest - 1 : -highest);
    } else {
      return !std::isfinite(value) || std::isfinite(convert<double>(convert<T>(value)));
    }
  });
  require(fits, "the value ", value, " overflows ", dtype);
}

void check_single_values(const TensorList& tensors) {
  for (const Tensor& tensor : tensors) {
    require(tensor.numel() == 1, "expected a single value, got a tensor of shape ", tensor.shape());
  }
}

bool has_format(const Tensor& tensor, MemoryFormat format) { return tensor.is_contiguous(format); }
bool can_view(const Tensor& tensor, Ints shape) { return views::reshaped_strides(tensor, shape).has_value(); }
MemoryFormat memory_format_of(const Tensor& tensor) { return nearest_memory_format(tensor); }

Dims row_strides_like(const Tensor& tensor, Ints shape) {
  Dims order = stride_order(Ints(tensor.strides()).first(tensor.ndim() - 1));
  order.insert(0, tensor.ndim() - 1);
  return strides_in_order(shape, order);
}

Dims folded_dims(Ints dim, int64_t rank) {
  const uint64_t folded = reduced_dims(dim, rank);
  Dims dims;
  for (int64_t i = 0; i < rank; ++i) {
    if (has_bit(folded, i)) dims.push_back(i);
  }
  return dims;
}

Dims kept_shape(Ints shape, Ints dim) {
  Dims kept = shape;
  for (const int64_t folded : folded_dims(dim, std::ssize(shape))) kept[folded] = 1;
  return kept;
}

int64_t folded_count(Ints shape, Ints dim) {
  int64_t count = 1;
  for (const int64_t folded : folded_dims(dim, std::ssize(shape))) count *= shape[folded];
  return count;
}

void check_not_empty(Ints shape, Ints dim) {
  if (folded_count(shape, dim) > 0) return;
  require(!dim.empty(), "a tensor of shape ", shape, " has no elements to choose from");
  fail<ErrorKind::IndexError>("shape ", shape, " has no elements to choose from along ", dim);
}

void check_square(Ints shape) {
  require(shape.size() >= 2 && shape.back() == shape[shape.size() - 2],
          "expected a square matrix or a batch of them, got shape ", shape);
}

Dims matrix_dims(Ints shape, Ints dim) {
  require(shape.size() >= 2, "expected a matrix or a batch of them, got shape ", shape);
  require(dim.empty() || folded_dims(dim, std::ssize(shape)).size() == 2, "dim must name two dimensions, got ", dim);
  return dim.empty() ? Dims{-2, -1} : Dims(dim);
}

void check_margins(Ints pad, Ints shape) {
  require(pad.size() % 2 == 0 && pad.size() <= 2 * shape.size(), "pad ", pad, " must hold pairs for shape ", shape);
}

Dims inverse_permutation(Ints dims) {
  const int64_t rank = std::ssize(dims);
  Dims inverse(rank);
  for (int64_t i = 0; i < rank; ++i) inverse[wrap_dim(dims[i], rank)] = i;
  return inverse;
}

Dims moving_permutation(Ints source, Ints destination, int64_t rank) {
  require(source.size() == destination.size(), "source ", source, " and destination ", destination,
          " differ in length");
  const uint64_t moved = dim_mask(source, rank);
  const uint64_t taken = dim_mask(destination, rank);
  Dims order(rank);
  for (size_t i = 0; rank > 0 && i < source.size(); ++i)
    order[wrap_dim(destination[i], rank)] = wrap_dim(source[i], rank);
  for (int64_t place = 0, dim = 0; place < rank; ++place) {
    if (has_bit(taken, place)) continue;
    while (has_bit(moved, dim)) ++dim;
    order[place] = dim++;
  }
  return order;
}

Dims picked_shape(Ints shape, Ints picks, int64_t dim, int64_t count) {
  require<ErrorKind::IndexError>(dim >= 0 && dim <= std::ssize(shape) - count, "too many indices for shape ", shape);
  Dims result = shape.first(dim);
  result.append(picks.begin(), picks.end());
  result.append(shape.begin() + dim + count, shape.end());
  return result;
}

void check_index_fits(Ints index, Ints shape, int64_t dim) {
  bool fits = !shape.empty() && index.size() == shape.size();
  for (int64_t i = 0; fits && i < std::ssize(shape); ++i) {
    fits = i == wrap_dim(dim, std::ssize(shape)) || index[i] <= shape[i];
  }
  require(fits, "an index of shape ", index, " does not fit shape ", shape, " apart from dimension ", dim);
}

}  // namespace oneflow::helpers
