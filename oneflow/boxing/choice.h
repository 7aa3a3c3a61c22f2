#pragma once

#include "oneflow/boxing/candidates.h"

namespace oneflow::boxing {

// For each axis of the mesh, the candidate that moves the fewest bytes. It depends on metadata alone, so all ranks
// choose alike.
using Choice = SmallVector<const Candidate*, kMaxMeshAxes>;
Choice choose(const OpDef& op, const Slots& slots, std::span<const Candidate> candidates, const Placement* placement);

// The layout that a slot has to have.
const Layout* layout_for(size_t slot, const Choice& choice, const Placement* placement);

// About what all ranks send to convert a tensor: quicker to find than a plan's exact count.
double bytes_to_convert(Ints shape, DType dtype, const Layout* from, const Layout* to);

// Lets tests try every candidate: while set, this thread's calls take the one at this index, whatever it costs.
struct ForcedChoice {
  size_t index = 0;      // wraps around
  size_t most_seen = 0;  // candidates of one call
};
inline thread_local std::optional<ForcedChoice> forced_choice;

}  // namespace oneflow::boxing
