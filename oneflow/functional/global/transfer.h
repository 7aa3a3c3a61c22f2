#pragma once

#include "oneflow/boxing/routes.h"
#include "oneflow/tensor/tensor.h"

// Carries out boxing's plans with local ops and collectives. All ranks call these, inside a placement or not.
namespace oneflow::global {

// This rank's shard under another layout. It may be a view of the one given.
Tensor convert(Tensor shard, Ints shape, const Layout* from, const Layout* to);

// What this rank holds of the target's region, given its shard of the source. It may be a view of that.
Tensor transfer(const Tensor& shard, const boxing::Side& from, const boxing::Side& to);

}  // namespace oneflow::global
