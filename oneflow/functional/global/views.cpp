#include "oneflow/functional/global/views.h"

#include "oneflow/boxing/view_layout.h"
#include "oneflow/comm/world.h"
#include "oneflow/functional/global/shards.h"
#include "oneflow/functional/global/transfer.h"
#include "oneflow/functional/ops.h"
#include "oneflow/tensor/global_memory.h"

namespace oneflow::global {
namespace {

using boxing::Side;

Side region_of(const GlobalMemory& memory, const Mirror& mirror) {
  return {memory.geometry.shape, memory.layout, mirror.region};
}

Side all_of(const Tensor& tensor) { return Side::whole(tensor.shape(), tensor.layout()); }

// Gives the view its layout and shard, if they are a view of this memory's at that geometry.
bool bind(const Tensor& view, const GlobalMemory& memory, const Geometry& geometry) {
  const Layout* layout = boxing::view_layout(memory.geometry, memory.layout, geometry);
  if (layout == nullptr) return false;
  view.impl().layout = layout;
  const std::optional<Box> held = memory.layout->box_of(memory.geometry.shape, comm::rank());
  const std::optional<Box> box = layout->box_of(geometry.shape, comm::rank());
  if (!held || !box || box->empty()) {
    view.impl().shard = Tensor::allocate(box ? box->size : Dims{0}, view.dtype(), view.local_device());
    return true;
  }
  // The view starts where the shard does along each split dimension.
  Geometry local = boxing::within_box(memory.geometry, Box::all_of(held->size), geometry);
  local.shape = box->size;
  local.offset += memory.shard.offset();
  view.impl().shard = memory.shard.alias(std::move(local), view.dtype());
  return true;
}

bool bind_to_mirror(const Tensor& view, const GlobalMemory& memory, const std::shared_ptr<Mirror>& mirror) {
  const Box needed = boxing::bounding_box(memory.geometry, view.geometry());
  if (needed.intersect(mirror->region) != needed) return false;
  const Geometry geometry = boxing::within_box(memory.geometry, mirror->region, view.geometry());
  if (!bind(view, GlobalMemory::of(mirror->copy), geometry)) return false;
  view.impl().mirror = mirror;
  return true;
}

std::shared_ptr<Mirror> make_mirror(const GlobalMemory& memory, const Geometry& view) {
  auto mirror = std::make_shared<Mirror>();
  mirror->region = boxing::bounding_box(memory.geometry, view);
  mirror->writes_seen = memory.writes;
  const Dims& shape = mirror->region.size;
  const Geometry whole = {.shape = shape, .strides = strides_in_order(shape, stride_order(memory.geometry.strides))};
  const Layout* layout =
      boxing::viewable_layout(whole, memory.layout, boxing::within_box(memory.geometry, mirror->region, view));
  Tensor shard = transfer(memory.shard, region_of(memory, *mirror), Side::whole(shape, layout));
  if (&shard.storage() == &memory.shard.storage()) shard = functional::clone(shard, MemoryFormat::Preserve);
  mirror->copy = assemble(shape, whole.strides, layout, std::move(shard));
  return mirror;
}

// The bits of a term mean nothing, and a split may fall within an element, so this is a view only where it can be.
Tensors reinterpret(const OpDef& op, Args args, const Tensor& view) {
  const Tensor& input = args[0].tensor();
  const bool same_size = size_of(view.dtype()) == size_of(input.dtype());
  const Layout* layout = same_size ? input.layout()->settled : Layout::broadcast_on(input.layout()->placement);
  Arguments local = args;
  local[0] = convert(current_shard(input), input.shape(), input.layout(), layout);
  const bool inside = layout->placement->coordinates_of(comm::rank()).has_value();
  return {assemble(view.shape(), view.strides(), layout,
                   inside ? op.view(local)[0] : no_shard(view.dtype(), layout->placement))};
}

}  // namespace

Tensors execute_view(const OpDef& op, Args args) {
  const Tensor& input = args[0].tensor();
  const GlobalMemory& memory = GlobalMemory::of(input);
  Tensors views = op.view(args);
  for (const Tensor& view : views) {
    if (view.dtype() != input.dtype()) return reinterpret(op, args, view);
    if (view.geometry() == input.geometry()) {
      view.set_data(input);
    } else if (!bind(view, memory, view.geometry()) &&
               !(input.impl().mirror && bind_to_mirror(view, memory, input.impl().mirror))) {
      require(bind_to_mirror(view, memory, make_mirror(memory, view.geometry())), "found no layout for the view");
    }
  }
  return views;
}

const Tensor& current_shard(const Tensor& tensor) {
  Mirror* mirror = tensor.impl().mirror.get();
  if (mirror != nullptr && mirror->writes_seen != GlobalMemory::of(tensor).writes) {
    const GlobalMemory& memory = GlobalMemory::of(tensor);
    functional::assign_(mirror->copy.shard(), transfer(memory.shard, region_of(memory, *mirror), all_of(mirror->copy)));
    mirror->writes_seen = memory.writes;
  }
  return tensor.shard();
}

void finish_write(const Tensor& tensor) {
  GlobalMemory& memory = GlobalMemory::of(tensor);
  ++memory.writes;
  tensor.note_write();
  Mirror* mirror = tensor.impl().mirror.get();
  if (mirror == nullptr) return;
  mirror->writes_seen = memory.writes;
  const Tensor part = transfer(mirror->copy.shard(), all_of(mirror->copy), region_of(memory, *mirror));
  if (const std::optional<Box> held = memory.layout->box_of(memory.geometry.shape, comm::rank());
      held && part.numel() > 0) {
    functional::assign_(window(memory.shard, held->intersect(mirror->region).relative_to(*held)), part);
  }
}

}  // namespace oneflow::global
