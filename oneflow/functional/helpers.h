#pragma once

#include "oneflow/tensor/tensor.h"
#include "oneflow/tensor/views.h"

// The functions that expressions in ops.yaml may call besides ops. The generator reads their names from this file.
namespace oneflow::helpers {

using oneflow::broadcast_shapes;
using oneflow::channels_last_strides;
using oneflow::checked_numel;
using oneflow::contiguous_strides;
using oneflow::default_dtype;
using oneflow::extent_of;
using oneflow::is_broadcastable_to;
using oneflow::is_floating;
using oneflow::may_overlap_itself;
using oneflow::product;
using oneflow::promote_types;
using oneflow::strides_for;
using oneflow::widened;
using oneflow::wrap_dim;
using views::resolve_shape;

int64_t smaller(int64_t a, int64_t b);
int64_t larger(int64_t a, int64_t b);
double factorial(int64_t n);

// Of a floating dtype: the step from 1 to the next number, and the last number before infinity.
double epsilon(DType dtype);
double largest_finite(DType dtype);
// One more than the largest integer up to which the dtype holds them all, as far as int64 can say that.
int64_t end_of_integers(DType dtype);
// The signed integers that hold the bits of a floating dtype.
DType integers_as_wide_as(DType dtype);

// The dtype that a tensor made from these has by default.
DType result_type(const TensorList& tensors);

// Throws if storing the number would overflow the dtype.
void check_representable(const Tensor& number, DType dtype);

void check_single_values(const TensorList& tensors);

bool has_format(const Tensor& tensor, MemoryFormat format);
bool can_view(const Tensor& tensor, Ints shape);
MemoryFormat memory_format_of(const Tensor& tensor);

// Strides for `shape` that nest like the tensor's, but with the last dimension innermost.
Dims row_strides_like(const Tensor& tensor, Ints shape);

// The dimensions that a reduction over `dim` folds, in rising order.
Dims folded_dims(Ints dim, int64_t rank);
// The shape that it gives with keepdim=True.
Dims kept_shape(Ints shape, Ints dim);
// How many elements go into each of its results.
int64_t folded_count(Ints shape, Ints dim);
// Throws if that is none, for reductions that have no identity.
void check_not_empty(Ints shape, Ints dim);

// Throws unless the shape is that of a square matrix or a batch of them.
void check_square(Ints shape);
// The two dimensions along which matrices lie: `dim`, or by default the last two.
Dims matrix_dims(Ints shape, Ints dim);

// Throws unless `pad` holds a pair for each of some last dimensions.
void check_margins(Ints pad, Ints shape);

Dims inverse_permutation(Ints dims);
// The permutation that carries the source dimensions to their destinations.
Dims moving_permutation(Ints source, Ints destination, int64_t rank);

// The shape that is left when `count` dimensions from `dim` on are indexed by tensors of shape `picks`.
Dims picked_shape(Ints shape, Ints picks, int64_t dim, int64_t count);
// Throws unless the index is no larger than the tensor, apart from along `dim`.
void check_index_fits(Ints index, Ints shape, int64_t dim);

}  // namespace oneflow::helpers
