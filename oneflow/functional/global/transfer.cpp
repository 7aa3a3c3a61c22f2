#include "oneflow/functional/global/transfer.h"

#include "oneflow/boxing/steps.h"
#include "oneflow/comm/world.h"
#include "oneflow/functional/global/report.h"
#include "oneflow/functional/global/shards.h"
#include "oneflow/functional/ops.h"
#include "oneflow/vm/recorder.h"

namespace oneflow::global {
namespace {

using boxing::Route;
using boxing::Side;
using boxing::Step;

Tensor packed(const Tensor& tensor) { return functional::contiguous(tensor, MemoryFormat::Contiguous); }

// The ranks that a collective joins, and how a block is cut among them along the step's dimension.
struct Group {
  Group(Ints shape, const Step& step, Ints coordinates) : ranks(step.from->placement->group(coordinates, step.axes)) {
    const Layout* split = step.kind == Step::AllGather ? step.from : step.to;
    for (const int64_t rank : ranks) {
      const Dims& size = shapes.emplace_back(split->box_of(shape, rank).value_or(Box()).size);
      counts.push_back(product(size));
      lengths.push_back(size[step.dim]);
    }
  }

  Dims ranks;
  std::vector<Dims> shapes;
  Dims counts;
  Dims lengths;
};

// Whether the pieces along `dim` lie end to end in a contiguous tensor.
bool is_outermost(Ints shape, int64_t dim) { return product(shape.first(dim)) <= 1; }

Tensor all_reduce(const Tensor& shard, const Step& step, Ints coordinates) {
  const Tensor total = functional::clone(shard, MemoryFormat::Contiguous);
  functional::all_reduce_(total, step.from->placement->group(coordinates, step.axes), "sum", current_op());
  return total;
}

Tensor all_gather(const Tensor& shard, Ints shape, const Step& step, Ints coordinates) {
  const Group group(shape, step, coordinates);
  Tensor gathered = empty_shard(shape, step.to, shard.dtype());
  functional::all_gather_(gathered, packed(shard), group.counts, group.ranks, current_op());
  if (is_outermost(gathered.shape(), step.dim)) return gathered;
  TensorList pieces = functional::split_with_sizes(functional::view(gathered, {gathered.numel()}), group.counts, 0);
  for (size_t i = 0; i < pieces.size(); ++i) pieces[i] = functional::view(pieces[i], group.shapes[i]);
  return functional::cat(pieces, step.dim);
}

Tensor reduce_scatter(const Tensor& shard, Ints shape, const Step& step, Ints coordinates) {
  const Group group(shape, step, coordinates);
  Tensor terms = shard;
  if (!is_outermost(shard.shape(), step.dim)) {
    terms = vm::allocate(Dims{shard.numel()}, shard.dtype(), shard.device());
    const TensorList pieces = functional::split_with_sizes(shard, group.lengths, step.dim);
    const TensorList places = functional::split_with_sizes(terms, group.counts, 0);
    for (size_t i = 0; i < pieces.size(); ++i) {
      functional::assign_(functional::view(places[i], group.shapes[i]), pieces[i]);
    }
  }
  const Tensor total = empty_shard(shape, step.to, shard.dtype());
  functional::reduce_scatter_(total, packed(terms), group.counts, group.ranks, "sum", current_op());
  return total;
}

Tensor exchange(const Tensor& shard, const Side& from, const Side& to) {
  const int64_t us = comm::rank();
  const Box held = from.layout->box_of(from.shape, us).value_or(Box()).relative_to(from.region);
  const std::optional<Box> wanted = to.held_by(us);
  const bool adds = from.layout->axes_of(Sbp::Partial) != 0;

  TensorList sent;
  Dims targets;
  std::vector<Route> incoming;
  for (Route& route : boxing::plan_routes(from, to, us)) {
    if (route.receiver == us) {
      incoming.push_back(std::move(route));
    } else {
      sent.push_back(packed(window(shard, route.box.relative_to(held))));
      targets.push_back(route.receiver);
    }
  }

  const bool single = incoming.size() == 1 && incoming[0].box == wanted;
  const auto allocate = [&](Ints shape) { return vm::allocate(shape, shard.dtype(), shard.device()); };
  Tensor result = wanted && !single ? allocate(wanted->size) : no_shard(shard.dtype(), from.layout->placement);
  if (!single && (adds || to.layout->axes_of(Sbp::Partial) != 0)) functional::zero_(result);
  TensorList pieces;
  TensorList received;
  Dims sources;
  for (const Route& route : incoming) {
    const bool own = route.sender == us;
    pieces.push_back(own ? window(shard, route.box.relative_to(held)) : allocate(route.box.size));
    if (own) continue;
    received.push_back(pieces.back());
    sources.push_back(route.sender);
  }
  if (!sent.empty() || !received.empty()) functional::exchange_(received, sources, sent, targets, current_op());

  if (single) return on_device_of(to.layout->placement, pieces[0]);
  for (size_t i = 0; wanted && i < pieces.size(); ++i) {
    const Tensor place = window(result, incoming[i].box.relative_to(*wanted));
    adds ? functional::add(place, pieces[i], {}, place) : functional::assign_(place, pieces[i]);
  }
  return on_device_of(to.layout->placement, result);
}

Tensor run_step(const Tensor& shard, Ints shape, const Step& step) {
  if (step.kind == Step::Exchange) return exchange(shard, Side::whole(shape, step.from), Side::whole(shape, step.to));
  const std::optional<Dims> coordinates = step.from->placement->coordinates_of(comm::rank());
  if (!coordinates) return no_shard(shard.dtype(), step.from->placement);
  if (step.kind == Step::AllReduce) return all_reduce(shard, step, *coordinates);
  return (step.kind == Step::AllGather ? all_gather : reduce_scatter)(shard, shape, step, *coordinates);
}

}  // namespace

Tensor convert(Tensor shard, Ints shape, const Layout* from, const Layout* to) {
  if (from == to) return shard;
  report_conversion(shape, shard.dtype(), from, to);
  for (const Step& step : boxing::plan_steps(shape, from, to)) shard = run_step(shard, shape, step);
  return shard;
}

Tensor transfer(const Tensor& shard, const Side& from, const Side& to) {
  const Dims& shape = from.region.size;
  if (std::ranges::equal(shape, from.shape) && std::ranges::equal(shape, to.shape)) {
    return convert(shard, shape, from.layout, to.layout);
  }
  Tensor result = exchange(shard, from, to);
  report_exchange(shard.dtype(), from, to);
  return result;
}

}  // namespace oneflow::global
