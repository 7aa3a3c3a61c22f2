#include "oneflow/tensor/tensor.h"

#include <algorithm>
#include <cstring>

namespace oneflow {
namespace {

void check_strides(Ints shape, Ints strides) {
  require(shape.size() == strides.size(), "shape ", shape, " and strides ", strides, " differ in length");
  require(std::ranges::all_of(strides, [](int64_t stride) { return stride >= 0; }), "strides cannot be negative, got ",
          strides);
}

template <class T>
Tensor weak_tensor(T value, DType dtype) {
  Tensor tensor = Tensor::allocate({}, dtype);
  std::memcpy(tensor.data(), &value, sizeof(T));
  tensor.impl().weak = true;
  return tensor;
}

}  // namespace

Tensor::Tensor(Ref<Storage> storage, Geometry geometry, DType dtype) {
  const auto& [shape, strides, offset] = geometry;
  const int64_t numel = checked_numel(shape);
  check_strides(shape, strides);
  const bool contiguous = oneflow::is_contiguous(shape, strides);
  const int64_t capacity = static_cast<int64_t>(storage->size()) / size_of(dtype);
  require(offset >= 0 && (numel == 0 || (contiguous ? numel : extent_of(shape, strides)) <= capacity - offset),
          "shape ", shape, " with strides ", strides, " at offset ", offset, " reaches outside a storage of ", capacity,
          " elements");
  const Device device = storage->device();
  impl_ = Ref<TensorImpl>::make(std::move(storage), std::move(geometry), numel, dtype, contiguous, device);
}

Tensor Tensor::allocate(Ints shape, DType dtype, Device device) {
  const int64_t numel = checked_numel(shape);
  Tensor tensor;
  tensor.impl_ = Ref<TensorImpl>::make(Ref<Storage>::make(numel * size_of(dtype), device),
                                       Geometry{.shape = shape, .strides = contiguous_strides(shape)}, numel, dtype,
                                       /*contiguous=*/true, device);
  return tensor;
}

Tensor Tensor::allocate(Ints shape, Ints strides, DType dtype, Device device) {
  checked_numel(shape);
  check_strides(shape, strides);
  return {Ref<Storage>::make(extent_of(shape, strides) * size_of(dtype), device),
          {.shape = shape, .strides = strides},
          dtype};
}

Tensor Tensor::number(bool value) { return weak_tensor(value, DType::Bool); }
Tensor Tensor::number(int64_t value) { return weak_tensor(value, DType::Int64); }
Tensor Tensor::number(double value) { return weak_tensor(value, DType::Float64); }

bool Tensor::is_contiguous(MemoryFormat format) const {
  return format == MemoryFormat::ChannelsLast ? is_channels_last(shape(), strides()) : is_contiguous();
}

Tensor Tensor::alias() const {
  Tensor tensor = metadata();
  tensor.impl_->storage = impl_->storage;
  tensor.impl_->shard = impl_->shard;
  tensor.impl_->mirror = impl_->mirror;
  tensor.impl_->own_writes = impl_->own_writes;
  return tensor;
}

Tensor Tensor::alias(Geometry geometry, DType dtype) const {
  Tensor tensor(impl_->storage, std::move(geometry), dtype);
  tensor.impl_->own_writes = impl_->own_writes;
  return tensor;
}

Tensor Tensor::metadata() const {
  Tensor tensor;
  tensor.impl_ = Ref<TensorImpl>::make(Ref<Storage>(), geometry(), numel(), dtype(), is_contiguous(), local_device());
  tensor.impl_->weak = is_weak();
  tensor.impl_->layout = layout();
  return tensor;
}

void Tensor::set_data(const Tensor& other) const {
  impl_->geometry = other.geometry();
  impl_->numel = other.numel();
  impl_->device = other.local_device();
  impl_->dtype = other.dtype();
  impl_->contiguous = other.is_contiguous();
  impl_->layout = other.layout();
  impl_->shard = other.shard();
  impl_->mirror = other.impl_->mirror;
  impl_->base = {};
  impl_->storage = other.impl_->storage;
}

size_t bytes_spanned(const Tensor& tensor) {
  const int64_t elements = tensor.is_contiguous() ? tensor.numel() : extent_of(tensor.shape(), tensor.strides());
  return elements * size_of(tensor.dtype());
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const bool shareable = &a.storage() == &b.storage() || a.storage().is_borrowed() || b.storage().is_borrowed();
  return shareable && a.data() < b.data() + bytes_spanned(b) && b.data() < a.data() + bytes_spanned(a);
}

bool has_strides(const Tensor& tensor, Ints strides) {
  for (int64_t dim = 0; dim < tensor.ndim(); ++dim) {
    if (tensor.shape()[dim] > 1 && tensor.strides()[dim] != strides[dim]) return false;
  }
  return true;
}

MemoryFormat nearest_memory_format(const Tensor& tensor) {
  if (tensor.ndim() != 4 || tensor.strides()[1] == 0) return MemoryFormat::Contiguous;
  const Dims& shape = tensor.shape();
  if (tensor.is_contiguous() && tensor.strides() == contiguous_strides(shape)) return MemoryFormat::Contiguous;
  int64_t least = 0;
  for (const int dim : {1, 3, 2, 0}) {
    if (tensor.strides()[dim] < least) return MemoryFormat::Contiguous;
    least = tensor.strides()[dim] * std::max<int64_t>(shape[dim], 1);
  }
  return MemoryFormat::ChannelsLast;
}

Dims strides_for(const Tensor& tensor, MemoryFormat format) {
  const auto& [shape, strides, offset] = tensor.geometry();
  if (format == MemoryFormat::Contiguous) return contiguous_strides(shape);
  if (format == MemoryFormat::ChannelsLast) return channels_last_strides(shape);
  if (is_dense(shape, strides)) return strides;
  // An expanded dimension has no place in the order of strides.
  const bool expanded = std::ranges::find(strides, 0) != strides.end();
  return expanded ? contiguous_strides(shape) : strides_in_order(shape, stride_order(strides));
}

}  // namespace oneflow
