#pragma once

#include <functional>

#include "oneflow/graph/ir.h"

// The CPU's kernel for a fused node. Its parts are a chain of pointwise nodes, and perhaps one of these:
//   before the chain, a product, a convolution or a batch norm, whose result the chain finishes;
//   after it, a reduction of one of its values;
//   after it, a batch norm's backward step, which starts from one of its values; kNormalizeAgain may then come first.
namespace oneflow::graph::cpu {

inline constexpr size_t kMostChained = 16;

// (input, weight, bias, mean, invstd) gives what batch_norm_train gave. It exists only as a part.
extern const OpDef kNormalizeAgain;

// Whether the node gains from being one link of a loop with others.
bool can_chain(const Node& node);

// Whether the node is one or more such links and nothing else.
bool is_chain(const Node& node);

// Whether the node is a reduction that can take its input from a chain.
bool can_end_chain(const Node& node);

// The node has to outlive the kernel.
std::function<void()> fused_kernel(const Node& node);

}  // namespace oneflow::graph::cpu
