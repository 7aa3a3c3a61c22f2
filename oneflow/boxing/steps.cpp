#include "oneflow/boxing/steps.h"

#include <algorithm>
#include <bit>

#include "oneflow/base/bits.h"

namespace oneflow::boxing {
namespace {

uint32_t changed_axes(const Layout& from, const Layout& to) {
  uint32_t axes = 0;
  for (size_t axis = 0; axis < from.sbps.size(); ++axis) {
    if (from.sbps[axis] != to.sbps[axis] && from.placement->mesh()[axis] > 1) axes |= 1U << axis;
  }
  return axes;
}

// Otherwise the pieces along this axis are not neighbours in the tensor.
bool is_last_to_split(const Layout& layout, size_t axis) {
  for (size_t later = axis + 1; later < layout.sbps.size(); ++later) {
    if (layout.sbps[later] == layout.sbps[axis] && layout.placement->mesh()[later] > 1) return false;
  }
  return true;
}

Step direct_step(const Layout* from, const Layout* to) {
  const Step exchange = {.kind = Step::Exchange, .from = from, .to = to};
  if (from->placement != to->placement) return exchange;
  const uint32_t axes = changed_axes(*from, *to);
  if ((axes & from->axes_of(Sbp::Partial) & to->axes_of(Sbp::Broadcast)) == axes) {
    return {Step::AllReduce, from, to, axes};
  }
  if (!std::has_single_bit(axes)) return exchange;
  const size_t axis = std::countr_zero(axes);
  const Sbp before = from->sbps[axis];
  const Sbp after = to->sbps[axis];
  if (before.kind == Sbp::Split && after.kind == Sbp::Broadcast && is_last_to_split(*from, axis)) {
    return {Step::AllGather, from, to, axes, before.dim};
  }
  if (before.kind == Sbp::Partial && after.kind == Sbp::Split && is_last_to_split(*to, axis)) {
    return {Step::ReduceScatter, from, to, axes, after.dim};
  }
  return exchange;
}

// The layout with a split in place of each broadcast, along the dimension that is longest by then.
const Layout* without_replicas(Ints shape, const Layout& layout) {
  Sbps sbps = layout.sbps;
  Dims sizes = layout.box_at(shape, Dims(sbps.size(), 0)).size;
  for (size_t axis = 0; axis < sbps.size(); ++axis) {
    if (sbps[axis].kind != Sbp::Broadcast) continue;
    int64_t* longest = std::ranges::max_element(sizes);
    sbps[axis] = Sbp::split(longest - sizes.begin());
    *longest = ceil_div(*longest, layout.placement->mesh()[axis]);
  }
  return Layout::of(layout.placement, sbps);
}

}  // namespace

SmallVector<Step, 2> plan_steps(Ints shape, const Layout* from, const Layout* to) {
  const bool same_mesh = from->placement == to->placement;
  if (same_mesh && changed_axes(*from, *to) == 0) return {};
  const Step direct = direct_step(from, to);
  // Sending every term to every replica would be quadratic, so each replica adds up a part and passes it on.
  const uint32_t added = from->axes_of(Sbp::Partial) & ~(same_mesh ? to->axes_of(Sbp::Partial) : 0);
  if (direct.kind != Step::Exchange || added == 0 || to->axes_of(Sbp::Broadcast) == 0 || shape.empty()) return {direct};
  const Layout* halfway = without_replicas(shape, *to);
  return {direct_step(from, halfway), direct_step(halfway, to)};
}

int64_t elements_sent(Ints shape, const Step& step) {
  if (step.kind == Step::Exchange) return elements_sent(Side::whole(shape, step.from), Side::whole(shape, step.to));
  int64_t members = 1;
  int64_t copies = 1;
  for (size_t axis = 0; axis < step.from->sbps.size(); ++axis) {
    const int64_t ranks = step.from->placement->mesh()[axis];
    if (has_bit(step.axes, axis)) {
      members *= ranks;
    } else if (step.from->sbps[axis].kind != Sbp::Split) {
      copies *= ranks;
    }
  }
  return (step.kind == Step::AllReduce ? 2 : 1) * (members - 1) * copies * product(shape);
}

int64_t elements_sent(const Side& from, const Side& to) {
  int64_t elements = 0;
  for (const Route& route : plan_routes(from, to, std::nullopt)) {
    if (route.sender != route.receiver) elements += product(route.box.size);
  }
  return elements;
}

}  // namespace oneflow::boxing
