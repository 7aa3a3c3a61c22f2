#include "oneflow/boxing/choice.h"

#include <algorithm>
#include <compare>

namespace oneflow::boxing {
namespace {

// Compared field by field, so each matters only when those above it tie.
struct Cost {
  int written_inputs = 0;  // converted, and so to be converted back
  int partial_numbers = 0;
  bool moves = false;
  double bytes = 0;
  int conversions = 0;

  auto operator<=>(const Cost&) const = default;
};

// The bytes that `ranks` ranks send to change the SBP of one byte. Becoming partial moves nothing but owes an
// all-reduce later, and is charged that.
double conversion_cost(Sbp from, Sbp to, int64_t ranks) {
  const auto others = static_cast<double>(ranks - 1);
  if (from == to) return 0;
  if (to.kind == Sbp::Partial) return 2 * others;
  switch (from.kind) {
    case Sbp::Split: return to.kind == Sbp::Split ? others / static_cast<double>(ranks) : others;
    case Sbp::Partial: return to.kind == Sbp::Split ? others : 2 * others;
    default: return 0;
  }
}

// Along the other axes a tensor that is not split is there several times.
double bytes_on_mesh(const Slot& slot, size_t axis) {
  auto bytes = static_cast<double>(std::max<int64_t>(product(slot.shape), 1) * size_of(slot.dtype));
  for (size_t other = 0; slot.layout != nullptr && other < slot.layout->sbps.size(); ++other) {
    if (other != axis && slot.layout->sbps[other].kind != Sbp::Split) bytes *= slot.layout->placement->mesh()[other];
  }
  return bytes;
}

Cost cost_of(const OpDef& op, const Slots& slots, const Candidate& candidate, size_t axis, int64_t ranks) {
  Cost cost;
  double owed = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    const Sbp wanted = candidate.sbps[i];
    if (slot.layout == nullptr) {
      if (wanted.kind != Sbp::Partial) continue;
      if (slot.param >= 0) ++cost.partial_numbers;
      owed += bytes_on_mesh(slot, axis) * conversion_cost(wanted, Sbp::split(0), ranks);
    } else if (const Sbp present = slot.layout->sbps[axis]; present != wanted) {
      ++cost.conversions;
      cost.written_inputs += slot.written ? 1 : 0;
      // A bias that turns partial owes nothing that the product does not owe anyway.
      if (wanted.kind == Sbp::Partial && is_bias(op, slot.param)) continue;
      cost.bytes += bytes_on_mesh(slot, axis) * conversion_cost(present, wanted, ranks);
    }
  }
  cost.moves = cost.bytes > 0;
  if (cost.moves && candidate.kind != Candidate::Linear) cost.bytes += owed;
  return cost;
}

// Splitting tensors that the user keeps whole would save half of an all-reduce now, and cost more in the next op.
// Likewise nothing turns partial unless something is.
bool follows_the_inputs(const Slots& slots, const Candidate& candidate, size_t axis) {
  if (candidate.kind == Candidate::Whole) return true;
  const Sbp::Kind needed = candidate.kind == Candidate::Linear ? Sbp::Partial : Sbp::Split;
  return std::ranges::any_of(
      slots, [&](const Slot& slot) { return slot.layout != nullptr && slot.layout->sbps[axis].kind == needed; });
}

}  // namespace

double bytes_to_convert(Ints shape, DType dtype, const Layout* from, const Layout* to) {
  if (from->placement != to->placement) return static_cast<double>(product(shape) * size_of(dtype));
  const Slot slot = {.shape = shape, .dtype = dtype, .layout = from, .param = 0, .written = false};
  double bytes = 0;
  for (size_t axis = 0; axis < from->sbps.size(); ++axis) {
    if (to->sbps[axis].kind == Sbp::Partial) continue;
    bytes +=
        bytes_on_mesh(slot, axis) * conversion_cost(from->sbps[axis], to->sbps[axis], from->placement->mesh()[axis]);
  }
  return bytes;
}

Choice choose(const OpDef& op, const Slots& slots, std::span<const Candidate> candidates, const Placement* placement) {
  Choice choice;
  for (size_t axis = 0; axis < placement->axes(); ++axis) {
    if (forced_choice) {
      forced_choice->most_seen = std::max(forced_choice->most_seen, candidates.size());
      choice.push_back(&candidates[(forced_choice->index + axis) % candidates.size()]);
      continue;
    }
    // One rank chooses as two would, so that a program's layouts are the same when it is tried on one process.
    const int64_t ranks = std::max<int64_t>(placement->mesh()[axis], 2);
    const Candidate* best = nullptr;
    Cost least;
    for (const Candidate& candidate : candidates) {
      if (!follows_the_inputs(slots, candidate, axis)) continue;
      const Cost cost = cost_of(op, slots, candidate, axis, ranks);
      if (best == nullptr || cost < least) std::tie(best, least) = std::pair(&candidate, cost);
    }
    choice.push_back(best);
  }
  return choice;
}

const Layout* layout_for(size_t slot, const Choice& choice, const Placement* placement) {
  Sbps sbps;
  for (const Candidate* candidate : choice) sbps.push_back(candidate->sbps[slot]);
  return Layout::of(placement, sbps);
}

}  // namespace oneflow::boxing
