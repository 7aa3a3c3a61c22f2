#include "oneflow/functional/global/border.h"

#include "oneflow/boxing/dataflow.h"
#include "oneflow/comm/world.h"
#include "oneflow/functional/global/report.h"
#include "oneflow/functional/global/shards.h"
#include "oneflow/functional/global/transfer.h"
#include "oneflow/functional/global/views.h"
#include "oneflow/functional/ops.h"
#include "oneflow/vm/recorder.h"

namespace oneflow::global {
namespace {

const Layout* layout_named_by(Device device, Ints shape) {
  require(device.layout != nullptr, "expected a placement and an SBP");
  device.layout->check_fits(shape);
  return device.layout;
}

void check_global(const Tensor& input) { require(input.is_global(), "input must be a global tensor, but is local"); }

// Replicas take the first one's values. The other ranks' inputs stay as they are.
Tensor first_replica(const Tensor& shard, const Layout& layout, Ints coordinates) {
  const Dims replicas = layout.placement->group(coordinates, layout.axes_of(Sbp::Broadcast));
  const bool first = replicas[0] == comm::rank();
  const Tensor buffer = first ? functional::clone(shard, MemoryFormat::Contiguous)
                              : vm::allocate(shard.shape(), shard.dtype(), shard.device());
  functional::broadcast_(buffer, replicas, replicas[0], current_op());
  return first ? shard : buffer;
}

}  // namespace

Tensor to_global(const Tensor& input, Device device, std::optional<Device> grad_device, bool share) {
  const Layout* layout = layout_named_by(device, input.shape());
  if (grad_device) layout_named_by(*grad_device, input.shape());
  const Tensor source = input.is_global() ? input : as_broadcast(input, layout->placement);
  if (share && source.layout() == layout && boxing::recorded_dataflow == nullptr) return source.alias();
  Tensor shard = convert(current_shard(source), source.shape(), source.layout(), layout);
  if (!share && &shard.storage() == &source.shard().storage()) shard = functional::clone(shard, MemoryFormat::Preserve);
  Tensor result = assemble(input.shape(), strides_for(input, MemoryFormat::Preserve), layout, shard.alias());
  if (boxing::recorded_dataflow != nullptr) boxing::recorded_dataflow->add_conversion(source, result);
  return result;
}

Tensor from_shards(const Tensor& input, Ints size, Device device) {
  const Layout* layout = layout_named_by(device, size);
  Tensor own = wrap_shard(input.alias(), size, layout);
  const std::optional<Dims> coordinates = layout->placement->coordinates_of(comm::rank());
  if (!coordinates || layout->axes_of(Sbp::Broadcast) == 0) return own;
  return assemble(size, layout, first_replica(own.shard(), *layout, *coordinates));
}

Tensor own_shard(const Tensor& input) {
  check_global(input);
  return current_shard(input).alias();
}

Tensor gather_whole(const Tensor& input) {
  check_global(input);
  const Placement* own = input.layout()->placement;
  const Placement* everywhere = std::ssize(own->ranks()) == comm::world_size() ? own : world_placement(own->type());
  return convert(current_shard(input), input.shape(), input.layout(), Layout::broadcast_on(everywhere)).alias();
}

}  // namespace oneflow::global
