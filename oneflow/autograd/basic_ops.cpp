#include "oneflow/autograd/basic_ops.h"

#include <array>

#include "oneflow/vm/recorder.h"

namespace oneflow::autograd::basic {
namespace {

template <class... Items>
Tensor call_with(const OpDef& op, const Tensor& into, const Items&... items) {
  return std::move(call(op, std::array<Value, sizeof...(Items)>{items...}, into)[0]);
}

}  // namespace

Tensor add(const Tensor& a, const Tensor& b, const Tensor& into) {
  static const OpDef& op = op_named("add");
  return call_with(op, into, a, b, /*alpha=*/Tensor());
}

Tensor as_strided(const Tensor& input, const Geometry& geometry) {
  static const OpDef& op = op_named("as_strided");
  return call_with(op, {}, input, geometry.shape, geometry.strides, geometry.offset);
}

Tensor cast(const Tensor& input, DType dtype) {
  static const OpDef& op = op_named("converted_copy");
  return call_with(op, {}, input, dtype, MemoryFormat::Preserve);
}

Tensor copy_(const Tensor& target, const Tensor& source) {
  static const OpDef& op = op_named("assign_");
  return call_with(op, {}, target, source);
}

Tensor clone(const Tensor& input) { return cast(input, input.dtype()); }

Tensor empty(Ints shape, Ints strides, DType dtype, Device device) {
  if (device.layout == nullptr) return vm::allocate(shape, strides, dtype, device);
  static const OpDef& op = op_named("empty_strided");
  return call_with(op, {}, Dims(shape), Dims(strides), dtype, device);
}

Tensor full(Ints shape, DType dtype, Device device, int64_t value) {
  return copy_(empty(shape, contiguous_strides(shape), dtype, device), Tensor::number(value));
}

Tensor move_to(const Tensor& input, Device device, bool share) {
  static const OpDef& gather = op_named("gather_whole");
  static const OpDef& to_global = op_named("to_global");
  if (device.layout == nullptr) {
    Tensor local = input.is_global() ? call_with(gather, {}, input) : input;
    if (local.device() == device) return local;
    return copy_(empty(local.shape(), strides_for(local, MemoryFormat::Preserve), local.dtype(), device), local);
  }
  return call_with(to_global, {}, input, device, /*grad_device=*/Value(), share);
}

Tensor sum_to_size(const Tensor& input, Ints size) {
  static const OpDef& op = op_named("sum_to_size");
  return call_with(op, {}, input, Dims(size));
}

}  // namespace oneflow::autograd::basic
