#pragma once

#include "oneflow/graph/ir.h"

// A pointwise node is a map or a copy whose output is dense. It walks its output in memory order, and so two of them
// with as many elements can share a loop, whatever their shapes.
namespace oneflow::graph {

bool is_pointwise(const Node& node);

// Whether a pointwise node comes to the operand's nth element in memory as it writes its own nth.
bool is_in_step(const Tensor& operand, const Node& node);

// Whether both lie over the very same elements in memory, given that both are dense.
bool same_elements(const Tensor& a, const Tensor& b);

// Whether running two pointwise nodes piece by piece, in turn, gives what running them one after the other does.
bool can_share_loop(const Node& first, const Node& second);

}  // namespace oneflow::graph
