#include "oneflow/functional/global/shards.h"

#include "oneflow/comm/world.h"
#include "oneflow/device/cuda_runtime.h"
#include "oneflow/functional/copies.h"
#include "oneflow/functional/expression.h"
#include "oneflow/functional/ops.h"
#include "oneflow/tensor/global_memory.h"
#include "oneflow/vm/recorder.h"

namespace oneflow::global {

Device shard_device(const Placement* placement) {
  if (placement->type() == DeviceType::Cpu) return {};
  return Device::cuda(static_cast<int>(comm::local_rank() % cuda::runtime().device_count()));
}

Tensor on_device_of(const Placement* placement, Tensor shard) {
  const Device device = shard_device(placement);
  return shard.local_device() == device ? std::move(shard) : copy_of(shard, shard.dtype(), device);
}

Tensor no_shard(DType dtype, const Placement* placement) {
  return Tensor::allocate(Dims{0}, dtype, shard_device(placement));
}

Tensor empty_shard(Ints shape, const Layout* layout, DType dtype) {
  const std::optional<Box> box = layout->box_of(shape, comm::rank());
  return box ? vm::allocate(box->size, dtype, shard_device(layout->placement)) : no_shard(dtype, layout->placement);
}

Tensor window(const Tensor& tensor, const Box& box) {
  Geometry geometry = {.shape = box.size, .strides = tensor.strides(), .offset = tensor.offset()};
  for (int64_t dim = 0; dim < tensor.ndim(); ++dim) geometry.offset += box.start[dim] * geometry.strides[dim];
  return tensor.alias(std::move(geometry), tensor.dtype());
}

Tensor assemble(Ints shape, Ints strides, const Layout* layout, Tensor shard) {
  shard = on_device_of(layout->placement, std::move(shard));
  if (shard.is_contiguous() && is_contiguous(shape, strides)) {
    return make_global(shape, strides, layout, std::move(shard));
  }
  const Dims order = stride_order(strides);
  if (shard.numel() > 0) {
    const Dims wanted = strides_in_order(shard.shape(), order);
    if (!has_strides(shard, wanted)) {
      shard = functional::assign_(vm::allocate(shard.shape(), wanted, shard.dtype(), shard.device()), shard);
    }
  }
  const bool dense = is_dense(shape, strides);
  return make_global(shape, dense ? Dims(strides) : strides_in_order(shape, order), layout, std::move(shard));
}

Tensor assemble(Ints shape, const Layout* layout, Tensor shard) {
  return assemble(shape, contiguous_strides(shape), layout, std::move(shard));
}

Tensor wrap_shard(const Tensor& shard, Ints shape, const Layout* layout) {
  require(!shard.is_global(), "input must be a local tensor, but is global");
  checked_numel(shape);
  layout->check_fits(shape);
  const std::optional<Box> box = layout->box_of(shape, comm::rank());
  if (!box) return assemble(shape, layout, no_shard(shard.dtype(), layout->placement));
  require(shard.shape() == box->size, "rank ", comm::rank(), " must hold shape ", box->size, " of a tensor of shape ",
          shape, " that is ", layout, ", but has ", shard.shape());
  return assemble(shape, layout, shard);
}

Tensor as_broadcast(const Tensor& constant, const Placement* placement) {
  const bool inside = placement->coordinates_of(comm::rank()).has_value();
  return assemble(constant.shape(), strides_for(constant, MemoryFormat::Preserve), Layout::broadcast_on(placement),
                  inside ? constant.alias() : no_shard(constant.dtype(), placement));
}

const Placement* world_placement(DeviceType type) {
  return Placement::of(Dims{comm::world_size()}, expression::range(comm::world_size()), type);
}

}  // namespace oneflow::global
